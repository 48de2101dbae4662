import pytest

from robustcvx.harness.trials import memory


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        (
            "0::/slurm/job_7/step_0\n",
            {"slurm/job_7/step_0/memory.max": "max", "slurm/job_7/memory.max": 5000}
            | {"slurm/memory.max": 9000, "slurm/job_8/memory.max": 10},
        ),
        (
            "5:cpu:/other\n4:memory:/slurm/job_7/step_0\n0::/\n",
            {"memory/slurm/job_7/memory.limit_in_bytes": 5000}
            | {"memory/memory.limit_in_bytes": 2**63, "memory/other/memory.limit_in_bytes": 10},
        ),
        ("0::/\n", {"memory.max": 5000}),
        ("4:memory:/docker/abc\n", {"memory/memory.limit_in_bytes": 5000}),
    ],
    ids=["slurm-v2", "slurm-v1", "container-v2", "container-v1"],
)
def test_the_limit_is_the_least_of_the_own_group_and_those_above(
    tmp_path, monkeypatch, groups, limits
):
    for name, content in (limits | {"own": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(content))
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    assert memory.machine_memory() == 5000
