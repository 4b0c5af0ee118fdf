"""What must fail before any work is done, and what must work with no network."""

from http.server import BaseHTTPRequestHandler

import pytest
import torch
from support import config_file, icldyn, serving, snakemake, tiny_config

from icldyn.store.lock import lock


def refused(config, **options):
    done = snakemake(config, "figures", check=False, **options)
    assert done.returncode == 1
    assert "Traceback" not in done.stdout
    assert "Finished job" not in done.stdout
    return done.stdout


def test_an_unknown_key(tmp_path):
    assert "dynamics.sedes: unknown key" in refused({"outdir": str(tmp_path / "out"), "dynamics": {"sedes": [1]}})


def test_a_series_longer_than_the_context_and_a_gated_or_gone_model(tiny_folder, tmp_path):
    class Gate(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404 if "gone" in self.path else 401)
            self.send_header("X-Error-Code", "RepoNotFound" if "gone" in self.path else "GatedRepo")
            self.end_headers()

        do_HEAD = do_GET

    checkpoints = [{"id": str(tiny_folder)}, {"id": "local/gated"}, {"id": "local/gone"}]
    dynamics = {"states": 171, "checkpoints": checkpoints, "system_states": {"markov": 9}}
    config = tiny_config("", tmp_path / "out", dynamics=dynamics)
    with serving(Gate) as address:
        said = refused(config, environment={"HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "cache")}, warm=True)
    assert "holds 512: at most 170 states" in said
    assert "cannot load the model local/gated" in said
    assert "cannot load the model local/gone" in said
    assert "hf auth login" in said
    assert not (tmp_path / "out/manifest.json").exists()


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_gpu_that_is_not_here(tiny_folder, tmp_path):
    config = tiny_config(tiny_folder, tmp_path / "out", hardware={"device": "cuda"})
    assert "device 'cuda' was asked for" in refused(config)


def test_a_plan_refuses_a_series_that_a_local_model_cannot_hold_if_its_target_reads_it(tiny_folder, tmp_path):
    config = config_file(tiny_config(tiny_folder, tmp_path / "out", dynamics={"states": 1000}))
    done = icldyn("plan", "--configfile", config, check=False)
    assert (done.returncode, "holds 512" in done.stdout, "Traceback" in done.stdout) == (1, True, False)
    icldyn("plan", "ode", "--configfile", config)


def test_a_results_folder_whose_name_snakemake_would_misread(tmp_path):
    assert "outdir: Snakemake would read the < in it" in refused({"outdir": str(tmp_path / "a<b>")})


def test_a_failed_job_shows_its_cause(tiny_folder, tmp_path):
    dynamics = {"systems": ["noisy_logistic"], "parameters": {"noisy_logistic": {"sigma": 0.5}}}
    done = snakemake(
        tiny_config(tiny_folder, tmp_path / "out", figures=None, dynamics=dynamics), "stationarity", check=False
    )
    assert done.returncode == 1
    assert "diverged in all" in done.stdout
    assert "the same command goes on" in done.stdout


def test_a_second_run_in_one_folder(tiny_folder, tmp_path):
    with lock(tmp_path / "out"):
        assert "another workflow run is using" in refused(tiny_config(tiny_folder, tmp_path / "out"))


def test_a_dry_run_of_the_paper_asks_nothing_of_the_network_and_writes_nothing(tmp_path):
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def parse_request(self):
            asked.append(self.raw_requestline)
            return False

    with serving(Hub) as address:
        config = {
            "preset": "paper",
            "outdir": str(tmp_path / "out"),
            "published": "download",
            "published_options": {"tree_url": address},
        }
        said = snakemake(config, "--dry-run", environment={"HF_ENDPOINT": address}, warm=True).stdout
    assert "pdfs/Llama-2-70b-hf/" in said
    assert not asked
    assert not (tmp_path / "out").exists()
