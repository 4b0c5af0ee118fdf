import json
import re
import shutil

import pytest
from support import SMOLLM_REVISION, icldyn, records, table
from traces import untraced_in

from icldyn.store.lineage import sources_of


def test_a_point_is_traced_back_to_its_seeds(copy):
    answer = json.loads(icldyn("why", copy / "figures/dyn09.png", "--series", "mean", "--x", 10, "--json").stdout)
    row = table(copy / "figures/dyn09.csv")[answer["row"]]
    assert (answer["value"], row["series"]) == (float(row["y"]), "mean")
    assert sum(source["value"] for source in answer["sources"]) / 2 == pytest.approx(answer["value"])
    assert sum(source["share"] for source in answer["sources"]) == pytest.approx(1)
    assert [source["seed"] for source in answer["sources"]] == [0, 1]
    assert all((copy / source["file"]).is_file() for source in answer["sources"])
    assert [record["stage"] for record in answer["stages"].values()].count("simulate") == 2

    text = icldyn("why", copy / "figures/dyn09.csv", "--row", answer["row"]).stdout
    for wanted in (
        SMOLLM_REVISION,
        r"weights_sha256: \w{64}",
        r"prompt: \d\d,",
        "sigma=0.8",
        "torch 2",
        "device: cpu",
        "job: local",
    ):
        assert re.search(wanted, text)


@pytest.mark.parametrize(
    ("path", "column", "stage"),
    [
        ("fits.csv", "alpha", "extract"),
        ("losses.csv", "bhattacharyya", "extract"),
        ("claims/dynamics.csv", "measured", "simulate"),
        ("claims/ode.csv", "measured", "train"),
        ("ode_errors.csv", "median_mse", "train"),
        ("ode_table1.csv", "order", "train"),
        ("figures/ode06.csv", "y", "train"),
    ],
)
def test_tables_are_traced_too(results, path, column, stage):
    answer = json.loads(icldyn("why", results / path, "--row", 0, "--json").stdout)
    assert answer["value"] == float(table(results / path)[0][column])
    assert stage in {record["stage"] for record in answer["stages"].values()}


def test_an_empty_cell_has_no_number(results):
    empty = next(row for row in table(results / "figures/ode09.csv") if row["kind"] == "cell" and not row["value"])
    said = icldyn("why", results / "figures/ode09.png", "--row", empty["row"]).stdout
    assert said.startswith(
        f"figures/ode09.csv, row {empty['row']}: Fine-grid slope (lower: error falls faster): no number\n"
    )


def test_every_row_of_every_figure_gives_the_audits_number_by_its_axis_and_agrees_with_its_sources(results):
    found = untraced_in(results)
    assert len(found) >= 50
    assert {path: faults for path, faults in found.items() if faults} == {}


def test_a_dot_in_a_ranking_is_its_loss(results):
    row = table(results / "figures/leaderboard_losses.csv")[4]
    said = icldyn("why", results / "figures/leaderboard_losses.csv", "--row", 4).stdout.splitlines()
    panels = records(results)["figures/leaderboard_losses.csv"]["facts"]["layout"]["panels"]
    (style,) = (panel["styles"][row["series"]] for panel in panels if panel["name"] == row["panel"])
    assert said[:2] == [
        f"figures/leaderboard_losses.csv, row 4: Late loss (Bhattacharyya distance): {row['x']}",
        f"├─ {row['panel']} · {row['series']} · {style['legend']}",
    ]


def test_a_quartile_of_an_earlier_release_is_not_shown_over_a_median():
    row = {"sources": "errors.h5#mse[:,0]", "parts": "[1.66]", "reduction": "median over equations of the sliced MSE"}
    edge = row | {"reduction": f"lower end of the interquartile range: {row['reduction']}"}
    assert [sources_of(each)[0]["value"] for each in (row, edge)] == [1.66, None]


@pytest.mark.parametrize("suffix", ["png", "pdf"])
def test_a_renamed_copy_is_identified(results, tmp_path, suffix):
    shutil.copy(results / f"figures/ode02.{suffix}", tmp_path / "figure 3")
    assert icldyn("why", tmp_path / "figure 3", "--results", results).stdout.startswith("figures/ode02.csv")
    assert "--results" in icldyn("why", tmp_path / "figure 3", cwd=tmp_path, check=False).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--row", 10**6], "rows 0 to"),
        (["--series", "median", "--x", 3], "SmolLM2-135M; "),
        (["--series", "SmolLM2-135M", "--x", 3], "--panel"),
    ],
)
def test_a_row_that_is_not_there_is_explained(results, arguments, message):
    done = icldyn("why", results / "figures/curves.png", *arguments, check=False)
    assert done.returncode == 1
    assert message in done.stdout


def test_an_edited_table_is_not_vouched_for(copy):
    with (copy / "figures/dyn04.csv").open("a") as stream:
        stream.write("\n")
    assert "was changed" in icldyn("why", copy / "figures/dyn04.png", "--row", 0, check=False).stdout


def test_why_imports_nothing_heavy(results):
    said = icldyn("why", results / "figures/dyn04.png", "--row", 0, environment={"PYTHONPROFILEIMPORTTIME": "1"}).stdout
    assert "icldyn.audit.why" in said
    assert not re.search(r"\| +(torch|numpy|matplotlib|snakemake)$", said, re.MULTILINE)
