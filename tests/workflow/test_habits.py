"""What Snakemake's users expect of any workflow."""

import os
import re
import shutil

import pytest
from project import LOCAL, contents
from support import ROOT, records, table

HOTTER = {"temperature": 0.5}
PREPARING = ("check_device", "fetch_weights", "start")
LAB = """
import icldyn

rule all:
    input: "late.txt", "exponents.txt"

module study:
    snakefile: icldyn.SNAKEFILE
    config: config

use rule * from study as study_*

use rule extract from study as study_extract with:
    priority: 5

rule late:
    input: config["outdir"] + "/losses/tiny/brownian-seed0.h5"
    output: "late.txt"
    run:
        import h5py
        with h5py.File(input[0]) as losses, open(output[0], "w") as text:
            print(losses["bhattacharyya"][-1], file=text)

rule exponents:
    input: config["outdir"] + "/fits.csv"
    output: "exponents.txt"
    shell: "cp {input} {output}"
"""


def jobs(said):
    """The table of jobs that Snakemake prints."""
    found = dict(re.findall(r"^(\S+) +(\d+)$", said.partition("Job stats:")[2].partition("total")[0], re.MULTILINE))
    return {rule: int(count) for rule, count in found.items() if not rule.endswith(PREPARING)}


def test_a_figure_as_a_target_follows_the_settings_however_it_is_spelled(project):
    before = (project.outdir / "figures/dyn09.png").read_bytes()
    assert project.run("out/figures/dyn09.png", dynamics=HOTTER) == {
        "score": {"tiny/brownian-seed0"},
        "figure": {"dyn09"},
    }
    assert (project.outdir / "figures/dyn09.png").read_bytes() != before
    assert [path.name for path in project.outdir.glob("losses/*/*")] == ["brownian-seed0.h5"]  # the others were stale
    assert not project.problems()


def test_one_series_distributions_as_a_target_run_the_model_on_that_systems_new_series_alone(project):
    target = project.outdir / "pdfs/tiny/brownian-seed2.h5"
    ran = project.run(target, dynamics={"seeds": [0, 1, 2]})
    assert ran == {
        "simulate": {"brownian-seed1", "brownian-seed2"},
        "extract": {"tiny/brownian-seed1", "tiny/brownian-seed2"},
    }
    assert jobs(project.said) == {"simulate": 1, "extract": 1}
    assert "is stale: this configuration does not make it" in project.refused(target)
    assert "does not make it" in project.refused(project.outdir / "losses/hub/brownian-seed0.h5")


def test_a_rule_by_name_until_and_omit_from(project):
    more = {"dynamics": {"seeds": [0, 1]}}
    assert jobs(project.snakemake("extract_hub", "-n", **more).stdout) == {
        "simulate": 1,
        "extract": 1,
        "sample": 1,
        "extract_hub": 1,
    }
    assert jobs(project.snakemake("fits", "-n", "--omit-from", "score", **more).stdout) == {
        "simulate": 3,
        "extract": 4,
    }
    assert project.run("fits", "--until", "simulate", **more).keys() == {"simulate"}
    assert "is done" in project.said
    assert not project.run("fits", "--omit-from", "extract", **more)


@pytest.fixture
def lab(project):
    """The researcher's own folder, with none of our profiles: all of Snakemake's own rerun triggers are on."""
    (folder := project.folder.parent / "lab").mkdir()
    shutil.copytree(project.folder / "tiny", folder / "tiny")
    (folder / "Snakefile").write_text(LAB)
    return folder


def test_as_a_module_it_feeds_the_users_rules_and_they_follow_the_settings(project, lab):
    def run(*words, **dynamics):
        return project.run(*words, "--cores", 2, "--no-hooks", cwd=lab, dynamics=dynamics)

    def late():
        return float((lab / "late.txt").read_text())

    shutil.rmtree(project.outdir)
    assert run().keys() == {"simulate", "extract", "score", "tabulate"}
    first, fits = late(), table(lab / "exponents.txt")
    for script in project.folder.glob("workflow/scripts/*"):
        os.utime(script)
    assert not run()
    assert "Nothing to be done" in project.said

    assert run(**HOTTER).keys() == {"score", "tabulate"}
    assert late() != first
    assert {row["temperature"] for row in table(lab / "exponents.txt")} == {"0.5"}
    assert not run()
    assert (late(), table(lab / "exponents.txt")) == (first, fits)

    run("-n", parameters={"logistic": {"r": 3.8}})  # the file that `late` reads is not touched
    assert jobs(project.said).keys() == {
        *("all", "exponents"),
        *(f"study_{rule}" for rule in ("simulate", "extract", "score", "tabulate")),
    }
    assert run("--forcerun", "study_score")["score"] == {
        *(f"tiny/{system}-seed0" for system in ("markov4", "brownian", "logistic")),
        "hub/markov4-seed0",
    }
    assert "late" in jobs(project.said)
    assert not project.problems()


@pytest.mark.parametrize(
    ("old", "new", "dynamics", "message"),
    [
        ("", "", {"seeds": [1]}, "brownian-seed0.h5 is asked for, but is stale"),
        ('config["outdir"] + "/fits', '"../clone/out/fits', {}, "../clone/out/fits.csv must be spelled"),
        ('"/fits.csv"', '"/records/fits.csv.json"', {}, "fits.csv.json is asked for, but no rule keeps it current"),
        ('"/fits.csv"', '"/losses"', {}, "losses is asked for, but no rule keeps it current"),
        ("    config: config", '    config: config | {"outdir": "out"}\n    prefix: "inner"', {}, "set outdir"),
    ],
)
def test_a_users_rule_is_never_fed_a_file_that_is_not_kept_current(project, lab, old, new, dynamics, message):
    (lab / "Snakefile").write_text(LAB.replace(old, new, 1))
    assert message in project.refused("--cores", 1, cwd=lab, dynamics=dynamics)


def test_what_is_missing_below_a_job_that_only_links_is_made(project, lab):
    for name in ("fits.csv", "pdfs/tiny/brownian-seed0.h5"):
        (project.outdir / name).unlink()
    (lab / "Snakefile").write_text(LAB)
    project.snakemake("late.txt", "exponents.txt", project.outdir / "pdfs/tiny/brownian-seed0.h5", "-c", 2, cwd=lab)
    assert jobs(project.said).keys() == {"study_extract", "study_score", "study_tabulate", "late", "exponents"}
    assert table(lab / "exponents.txt") == table(project.outdir / "fits.csv")


def test_two_modules_compare_two_settings(project, lab):
    shutil.copytree(project.outdir, lab / "hot")
    hot = """
module hot:
    snakefile: icldyn.SNAKEFILE
    config: config | {"outdir": "hot", "dynamics": config["dynamics"] | {"temperature": 0.5}}

use rule * from hot as hot_*
"""
    (lab / "Snakefile").write_text(LAB + hot)
    assert not project.run("study_fits", "hot_fits", "--cores", 2, cwd=lab)
    assert jobs(project.said).keys() == {"hot_score", "hot_tabulate", "hot_fits"}
    temperatures = [{row["temperature"] for row in table(out / "fits.csv")} for out in (project.outdir, lab / "hot")]
    assert temperatures == [{"1"}, {"0.5"}]


def test_a_users_checkpoint_may_choose_among_the_files_that_it_read(project, lab):
    choosing = """
checkpoint choose:
    input: config["outdir"] + "/fits.csv"
    output: "choice.txt"
    shell: "echo logistic > {output}"

def chosen(wildcards):
    return f"{config['outdir']}/losses/tiny/{Path(checkpoints.choose.get().output[0]).read_text().strip()}-seed0.h5"

rule copy:
    input: chosen
    output: "chosen.h5"
    shell: "cp {input} {output}"
"""
    (lab / "Snakefile").write_text(LAB + choosing)
    assert project.run("chosen.h5", "--cores", 2, cwd=lab, dynamics=HOTTER).keys() == {"score", "tabulate"}
    assert (lab / "chosen.h5").read_bytes() == (project.outdir / "losses/tiny/logistic-seed0.h5").read_bytes()

    (lab / "Snakefile").write_text(
        LAB + choosing.replace("losses/tiny", "pdfs/tiny").replace("fits.csv", "losses/hub/markov4-seed0.h5")
    )
    edited = project.outdir / "pdfs/tiny/logistic-seed0.h5"
    whole = edited.read_bytes()
    edited.unlink()
    edited.write_text("mine")
    project.run("chosen.h5", "--cores", 2, cwd=lab)  # the checkpoint has not read it, and nothing else is stale in it
    assert (lab / "chosen.h5").read_bytes() == whole
    assert (project.outdir / "set_aside/1/pdfs/tiny/logistic-seed0.h5").read_text() == "mine"


def test_a_users_rule_runs_below_a_current_job_although_snakemake_reruns_one_above(project, lab):
    pdfs = project.outdir / "pdfs/tiny/brownian-seed0.h5"
    project.snakemake(pdfs, "--cores", 2, cwd=lab, dynamics={"seeds": [0, 1]})
    assert not project.run("late.txt", pdfs, "--cores", 2, cwd=lab)
    assert jobs(project.said).keys() == {"study_extract", "late"}  # its inputs are fewer than Snakemake noted


def test_a_rule_that_remakes_a_data_file_must_have_a_run_of_its_own(project, lab):
    (lab / "river.csv").write_text("".join(f"{day % 7}\n" for day in range(30)))
    (lab / "Snakefile").write_text(LAB + 'rule river:\n    output: "river.csv"\n    shell: "seq 40 > {output}"\n')
    words = [project.outdir / "data/river/observations.h5", "--cores", 1, "--forcerun", "river"]
    done = project.snakemake(*words, cwd=lab, check=False, dynamics={"data": {"river": "river.csv"}})
    assert (done.returncode, "make it first, with a run of its own" in done.stdout) == (1, True)


def test_a_report_after_the_run_is_of_a_real_run(project):
    assert "score" in project.run("dyn09", "--report", "r.html", "--report-after-run", dynamics=HOTTER)
    assert "Brownian" in (project.folder / "r.html").read_text()


def test_a_dry_run_the_summary_and_the_dag_tell_the_truth_and_change_nothing(project):
    shutil.rmtree(project.outdir / ".jobs")
    before = contents(project.outdir)
    assert jobs(project.snakemake("--dry-run", dynamics=HOTTER).stdout) == {
        "score": 4,
        "draw": 1,
        "tabulate": 1,
        "write_report": 1,
        "figures": 1,
    }
    assert "score × 4: temperature changed from 1.0 to 0.5" in project.said
    rows = [line.split("\t") for line in project.snakemake("--summary", dynamics=HOTTER).stdout.splitlines()]
    states = {
        os.path.relpath(row[0], project.outdir): row[-2:] for row in rows if row[0].startswith(str(project.outdir))
    }
    assert states.keys() == {name for record in records(project.outdir).values() for name in record["outputs"]}
    assert states["pdfs/tiny/brownian-seed0.h5"] == states["figures/dyn08.png"] == ["ok", "no update"]
    assert states["fits.csv"] == states["figures/dyn09.pdf"] == ["ok", "update pending"]
    nodes = re.findall(r'label = "([^"]+)".*style="(.*)"', project.snakemake("dyn09", "--dag", dynamics=HOTTER).stdout)
    assert {label.split("\\n")[0]: "dashed" not in style for label, style in nodes} == {
        **dict.fromkeys(("simulate", "extract", "baseline", "score_baselines"), False),
        **dict.fromkeys(("check_device", "start", "score", "draw", "dyn09"), True),
    }
    project.plan(dynamics=HOTTER)
    assert project.snakemake("--delete-all-output", "--dry-run").returncode == 0
    assert contents(project.outdir) == before


def test_deleting_all_output_leaves_the_cache_even_where_there_was_none(project):
    shutil.rmtree(project.outdir / ".icldyn-cache")
    outputs = {name: sha for record in records(project.outdir).values() for name, sha in record["outputs"].items()}
    project.snakemake("--delete-all-output")
    assert not [name for name in outputs if (project.outdir / name).exists()]
    assert project.run().keys() == {"report"}
    assert {
        name: sha for record in records(project.outdir).values() for name, sha in record["outputs"].items()
    } == outputs
    assert not project.problems()


def test_forcerun_recomputes_what_it_names_and_nothing_that_comes_out_the_same(project):
    forced = ["extract_hub", "train_linear-gpt2-1l-seed0", "dyn08", project.outdir / "series/logistic-seed0.h5"]
    assert project.run("figures", "--forcerun", *forced) == {
        "extract": {"hub/markov4-seed0"},
        "train": {"models/linear-gpt2-1l-seed0/final"},
        "simulate": {"logistic-seed0"},
        "figure": {"dyn08"},
        "report": {"index"},
    }
    assert "extract × 1: forced" in project.said
    assert not project.problems()
    assert project.does_nothing("--touch")


def test_every_rule_has_a_description_and_the_manuals_graph_is_the_workflows(project):
    listed = project.snakemake("--list-rules").stdout.partition("results in")[2].splitlines()[1:]
    assert len(listed) > 60
    assert [line for line in listed if not re.fullmatch(r"\S+ \(.{20,}\)", line)] == []

    (project.folder / "river.csv").write_text("".join(f"{day % 7}\n" for day in range(30)))
    dynamics = {
        "data": {"river": {"file": "river.csv", "ahead": 2}},
        "systems": ["markov", "noisy_logistic"],
        "seeds": [0, 1],
    }
    dynamics |= {"dysts": ["Rossler"], "forecasters": {"drift": str(ROOT / "examples/drift.py")}}
    dynamics |= {"own_systems": {"pair": str(ROOT / "examples/ou_variables.py")}}
    said = project.snakemake("--rulegraph", figures=None, dynamics=dynamics).stdout
    names = {n: re.sub(r"(?<=^train)_.*|\+\d+$", "", name) for n, name in re.findall(r'(\d+)\[label = "([^"]+)"', said)}
    edges = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", said)}
    edges = {(above, below) for above, below in edges if below != "figures" and above != "start"}
    drawn = {
        (above, below)
        for left, right in re.findall(r"^ +(.+) --> (.+)$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
        for above in left.split(" & ")
        for below in right.split(" & ")
    }
    assert edges == {edge for edge in drawn if edge[0] != "import_published"}


def test_the_longest_extraction_starts_first(project):
    dynamics = {"checkpoints": [LOCAL], "seeds": [7], "system_states": {"logistic": 60}}
    project.snakemake("fits", "--cores", 1, dynamics=dynamics)
    assert re.findall(r"extract 1/1: pdfs/tiny/(\w+)", project.said) == ["logistic", "brownian", "markov4"]
