import sys

import pytest

from bosket import _memory


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"memory.max": 5000}),
        ("0::/slurm/job/step", {"slurm/job/step/memory.max": "max", "slurm/job/memory.max": 5000}),
        ("0::/a/b", {"a/b/memory.max": 5000, "a/memory.max": 9000, "c/memory.max": 10}),
        (
            "5:cpu,cpuacct:/other\n4:memory:/slurm/job\n0::/",
            {
                "memory/slurm/job/memory.limit_in_bytes": 2**63 - 4096,
                "memory/slurm/memory.limit_in_bytes": 5000,
                "memory/other/memory.limit_in_bytes": 10,
            },
        ),
        ("4:memory:/docker/not-mounted", {"memory/memory.limit_in_bytes": 5000}),
    ],
)
@pytest.mark.posix
def test_the_lowest_limit_of_the_cgroup_and_its_ancestors_counts(own, files, tmp_path, monkeypatch):
    for name, content in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(_memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(_memory, "_CGROUP_MOUNT", tmp_path)
    assert _memory.memory_limit() == 5000


def test_a_system_without_cgroups_has_the_machines_limit(tmp_path, monkeypatch):
    limit = _memory.memory_limit()
    monkeypatch.setattr(_memory, "_OWN_CGROUPS", tmp_path / "absent")
    assert _memory.memory_limit() >= limit


def test_the_limit_is_that_of_a_real_machine():
    assert 1e8 < _memory.memory_limit() < 1e14


@pytest.mark.address_space
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_allocation_that_fails_near_a_cap_says_what_to_do(run_python):
    source = """
        import resource, numpy as np, bosket
        X = np.random.default_rng(0).normal(size=(6000, 2))
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 60_000_000,) * 2)
        try:
            bosket.AgglomerativeClustering(linkage="average", n_jobs=1).fit(X)
        except MemoryError as error:
            print(error)
    """
    message = run_python(source)
    assert message.startswith("The computation ran out of memory. This process may use ")
