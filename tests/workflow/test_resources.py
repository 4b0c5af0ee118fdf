import pytest

from icldyn import InputError
from icldyn.cluster import site
from icldyn.cluster.resources import Request
from icldyn.config.load import load_config
from icldyn.planning.study import Study


@pytest.fixture
def request_of(tmp_path, monkeypatch):
    study = Study(load_config({"preset": "paper", "outdir": str(tmp_path)}))
    monkeypatch.setattr(site, "ask", lambda *_: "short* 4:00:00\nlong 1-12:00:00\n")

    def make(rule, job, **settings):
        tasks = study.plan.jobs[(rule, job) if rule == "baseline" else (f"{rule}_{job}",)]
        return Request(tasks, study.config, site.load_site().model_copy(update=settings), tmp_path)

    return make


def test_resources_follow_the_model_and_grow_on_retry(request_of):
    small, large = (request_of("extract", f"Llama-2-{size}-hf", gpu_partition="long") for size in ("13b", "70b"))
    for name in ("gpu", "mem_mb", "runtime"):
        assert small.resources(1)[name] < large.resources(1)[name] < large.resources(2)[name]
    assert request_of("extract", "Llama-2-70b-hf", gpu_memory_gb=80).resources(1)["gpu"] == 2


def test_a_sites_settings_and_time_limits_reach_the_request(request_of):
    settings = {"account": "lab", "gpu_partition": "long", "cpu_partition": "short", "gpu_model": "a100"}
    asked = request_of("train", "linear-gpt2-24l-seed0", **settings).resources(3)
    expected = {"slurm_account": "lab", "slurm_partition": "long", "gpu_model": "a100", "runtime": 24 * 60}
    assert asked.items() >= (expected | {"slurm_extra": "--signal=TERM@60"}).items()
    assert request_of("train", "linear-gpt2-24l-seed0").resources(1)["runtime"] == 240
    assert request_of("baseline", "gbm", **settings).resources(1).keys() == {
        "runtime",
        "mem_mb",
        "slurm_account",
        "slurm_partition",
    }


def test_a_mistake_in_the_site_file_is_named(tmp_path, monkeypatch):
    (tmp_path / "site.yaml").write_text("acount: lab")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="acount"):
        site.load_site()
