import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), derandomize=False, max_examples=3000
)
settings.load_profile("quick")


def pytest_configure(config):
    config.addinivalue_line("markers", "address_space: limits it, which the sanitizers cannot bear")
    config.addinivalue_line("markers", "counts_threads: to which a sanitizer adds its own")
    config.addinivalue_line("markers", "posix: needs fork, or POSIX's files or signals")


def pytest_runtest_setup(item):
    if sys.platform == "win32" and item.get_closest_marker("posix"):
        pytest.skip("Windows has no such thing")


@pytest.fixture
def run_python():
    """Runs source in a fresh interpreter that can import the tests' helpers; gives its output."""

    def run(source, **environment):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(source)],
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)} | environment,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
