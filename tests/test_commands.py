"""Each command once, on a tiny study. ``make test-bounds`` runs this with other versions of the libraries."""

import math

from support import ROOT, config_file, icldyn, tiny_config

from icldyn.cli import app


def test_every_command_explains_itself():
    names = [command.name or command.callback.__name__ for command in app.registered_commands]
    listed = icldyn("--help").stdout
    assert all(name in listed for name in names)
    for name in set(names) - {"run"}:
        assert "Usage" in icldyn(name, "--help").stdout


def test_a_study_is_run_audited_and_traced(tiny_folder, tmp_path):
    dynamics = {"own_systems": {"well": str(ROOT / "examples/double_well.py")}, "states": 20}
    figures = ["dyn04", "leaderboard", "surrogates", "losses", "ode02"]
    config = config_file(tiny_config(tiny_folder, out := tmp_path / "out", dynamics=dynamics, figures=figures))
    icldyn("run", "figures", "--configfile", config, cwd=tmp_path)
    assert "The audit passed" in icldyn("audit", out, "--deep", "--trust-code").stdout
    assert "series/markov4-seed1.h5" in icldyn("why", out / "figures/dyn04.png", "--series", "mean", "--x", 9).stdout


def test_a_series_is_predicted(tiny_folder, tmp_path):
    rows = [f"2021-03-{day:02},{math.sin(day):.3f}" for day in range(1, 29)]
    (tmp_path / "river.csv").write_text("\n".join(["day,level", *rows]))
    icldyn("pdf", "river.csv", "--model", tiny_folder, "--ahead", 2, "--paths", 4, "--out", "out", cwd=tmp_path)
    assert "2021-03-30" in (tmp_path / "out/ahead.csv").read_text()
