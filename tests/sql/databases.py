"""Databases that evaluate an expression on a table. The servers listen on a private socket only."""

import datetime as dt
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import duckdb
import pandas as pd
import pytest

# The tests give PostgreSQL's types. These are the others' names for them.
TYPES = {
    "duckdb": {"timestamp(0)": "timestamp_s", "timestamp(3)": "timestamp_ms"},
    "sqlite": {"text": "text COLLATE NOCASE"},
    "mysql": {
        "real": "float",
        "timestamp": "datetime(6)",
        "timestamp(0)": "datetime",
        "timestamp(3)": "datetime(3)",
        "timestamptz": "timestamp(6) NULL",
        "time": "time(6)",
        "interval": "time(6)",
    },
}


class RejectedError(Exception):
    """The database did not run a statement."""


class Database:
    def __init__(self, dialect, run, ask):
        self.dialect, self.run, self.ask = dialect, run, ask

    def load(self, frame, types):
        names = ['"' + str(name).replace('"', '""') + '"' for name in frame]
        types = [TYPES.get(self.dialect, {}).get(each, each) for each in types]
        columns = ", ".join(map(" ".join, zip(names, types, strict=True)))
        rows = enumerate(frame.astype(object).to_numpy())
        values = ", ".join(f"({at}, {', '.join(map(self._cell, row))})" for at, row in rows)
        self.run(
            f"DROP TABLE IF EXISTS t; CREATE TABLE t (place int, {columns});"
            f"INSERT INTO t VALUES {values};"
        )

    def answers(self, expression):
        wrapper = {"postgres": "json_build_array", "mysql": "JSON_ARRAY"}.get(self.dialect, "")
        return [row[0] for row in self.ask(f"SELECT {wrapper}({expression}) FROM t ORDER BY place")]

    def _cell(self, value):
        if pd.isna(value):
            return "NULL"
        if isinstance(value, bool):
            return str(int(value)) if self.dialect == "sqlite" else str(value)
        if isinstance(value, float) and self.dialect == "sqlite":
            return f"{value:.18e}"
        if isinstance(value, dt.timedelta):
            value = "-" * (value < dt.timedelta()) + str(abs(pd.Timedelta(value)).to_pytimedelta())
        if isinstance(value, dt.datetime) and value.tzinfo and self.dialect == "mysql":
            value = value.astimezone(dt.UTC).replace(tzinfo=None)
        return "'" + str(value).replace("'", "''") + "'"


def _fetch(connection, error, query):
    try:
        return connection.execute(query).fetchall()
    except error as cause:
        raise RejectedError(str(cause)) from cause


@contextmanager
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        ask = partial(_fetch, connection, sqlite3.Error)
        yield Database("sqlite", connection.executescript, ask)


@contextmanager
def duck():
    with duckdb.connect(config={"threads": 1}) as connection:
        yield Database("duckdb", connection.execute, partial(_fetch, connection, duckdb.Error))


def _program(name, package, *folders):
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    if found := shutil.which(name, path=path):
        return Path(found)
    stop = pytest.fail if os.environ.get("BOSKET_REQUIRE_SERVERS") else pytest.skip
    return stop(f"{name} is not installed; on Debian it is in the package {package}")


# Neither server runs as root.
_OWNER = {"user": 65534, "group": 65534} if os.name == "posix" and os.geteuid() == 0 else {}


@contextmanager
def _private_folder():
    """Not under pytest's folder, which only its owner may enter and is too long for a socket."""
    with tempfile.TemporaryDirectory() as folder:
        if _OWNER:
            shutil.chown(folder, **_OWNER)
        yield folder


def _send(client, statements):
    done = subprocess.run(client, input=statements.encode(), capture_output=True, timeout=120)
    if done.returncode:
        raise RejectedError(done.stderr.decode(errors="replace")[-500:])
    return [json.loads(line) for line in done.stdout.splitlines()]


@contextmanager
def _serving(server, client, folder):
    log = Path(folder, "log")
    with log.open("w") as output:
        process = subprocess.Popen(server, stdout=output, stderr=output, cwd=folder, **_OWNER)
    try:
        deadline = time.monotonic() + 60
        while subprocess.run(client, input=b"SELECT 1;", capture_output=True).returncode:
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield partial(_send, client)
    finally:
        process.terminate()
        process.wait()


@contextmanager
def postgres():
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb, server, psql = (
        _program(name, "postgresql", *versions) for name in ("initdb", "postgres", "psql")
    )
    with _private_folder() as folder:
        options = ["--no-sync", "--no-locale", "--encoding=UTF8", "--username=bosket"]
        subprocess.run(
            [initdb, *options, "data"], check=True, capture_output=True, cwd=folder, **_OWNER
        )
        settings = ["--listen_addresses=", "--fsync=off", "--timezone=America/Lima"]
        address = f"host={folder} port=5432 user=bosket dbname=postgres client_encoding=UTF8"
        with _serving(
            [server, "-D", "data", "-k", folder, "-p", "5432", *settings],
            [psql, "-XqAt", "--set=ON_ERROR_STOP=1", address],
            folder,
        ) as send:
            yield Database("postgres", send, send)


@contextmanager
def mariadb():
    server = _program("mariadbd", "mariadb-server-core", "/usr/sbin")
    client = _program("mariadb", "mariadb-client-core")
    with _private_folder() as folder:
        shared = ["--no-defaults", f"--socket={folder}/socket"]
        places = [f"--datadir={folder}", f"--tmpdir={folder}"]
        settings = ["--skip-networking", "--skip-grant-tables", "--default-time-zone=-05:00"]
        output = ["-BNr", "--binary-mode", "--default-character-set=utf8mb4"]
        with _serving(
            [server, *shared, *places, *settings, "--innodb-log-file-size=4M"],
            [client, *shared, "--protocol=socket", *output],
            folder,
        ) as send:
            send("CREATE DATABASE d CHARACTER SET utf8mb4;")
            # Only the rows are loaded in standard SQL. Expressions run under the default modes.
            standard = "SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES', time_zone = '+00:00';"
            yield Database(
                "mysql",
                lambda statements: send(f"USE d; {standard}\n{statements}"),
                lambda query: send(f"USE d;\n{query}"),
            )
