"""What Snakemake's users expect of any workflow."""

import re
import shutil

import pytest
from project import LOCAL, contents
from support import records, table

HOTTER = {"temperature": 0.5}
PREPARING = ("fetch_weights", "write_manifest")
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


def test_a_figure_as_a_target_follows_the_settings_and_leaves_the_rest_stale(project):
    before = (project.outdir / "figures/dyn09.png").read_bytes()
    assert project.run("out/figures/dyn09.png", dynamics=HOTTER) == {
        "score": {"tiny/brownian-seed0"},
        "figure": {"dyn09"},
    }
    assert (project.outdir / "figures/dyn09.png").read_bytes() != before
    stale = {problem.partition(" is stale")[0] for problem in project.problems()}
    assert {"losses/tiny/logistic-seed0.h5", "fits.csv"} <= stale
    assert not stale & {"losses/tiny/brownian-seed0.h5", "figures/dyn09.csv"}


def test_one_series_distributions_as_a_target_run_the_model_on_that_systems_new_series_alone(project):
    target = "out/pdfs/tiny/brownian-seed2.h5"
    ran = project.run(target, dynamics={"seeds": [0, 1, 2]})
    assert ran == {
        "simulate": {"brownian-seed1", "brownian-seed2"},
        "extract": {"tiny/brownian-seed1", "tiny/brownian-seed2"},
    }
    assert jobs(project.said) == {"simulate": 1, "extract": 1}
    assert "does not make it" in project.refused("out/losses/hub/brownian-seed0.h5")
    assert "No rule to produce" in project.refused(target)  # its seed has been dropped


def test_a_rule_by_name_until_and_omit_from(project):
    more = {"dynamics": {"seeds": [0, 1]}}
    assert jobs(project.snakemake("extract_hub", "-n", **more).stdout) == {
        "simulate": 1,
        "extract": 1,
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
    """The project with a Snakefile of the user's, and none of our profiles: all of Snakemake's triggers are on."""
    (project.folder / "Snakefile").write_text(LAB)
    project.config["figures"] = ["fits"]
    return project


def test_as_a_module_it_feeds_the_users_rules_and_they_follow_the_settings(lab):
    lab.config["dynamics"] |= {"checkpoints": [LOCAL], "systems": ["brownian", "logistic"]}

    def run(*words, **dynamics):
        return lab.run(*words, "--cores", 2, dynamics=dynamics)

    def late():
        return float((lab.folder / "late.txt").read_text())

    shutil.rmtree(lab.outdir)
    assert run().keys() == {"simulate", "extract", "score", "tabulate"}
    first, fits = late(), table(lab.folder / "exponents.txt")
    assert lab.does_nothing("--cores", 2)

    assert run(**HOTTER).keys() == {"score", "tabulate"}
    assert late() != first
    assert {row["temperature"] for row in table(lab.folder / "exponents.txt")} == {"0.5"}
    assert not run()
    assert (late(), table(lab.folder / "exponents.txt")) == (first, fits)
    assert not lab.problems()

    run("-n", parameters={"logistic": {"r": 3.8}})  # the file that `late` reads is not touched
    assert jobs(lab.said).keys() == {
        *("all", "exponents"),
        *(f"study_{rule}" for rule in ("simulate", "extract", "score", "tabulate")),
    }


@pytest.mark.parametrize(
    ("old", "new", "dynamics", "message"),
    [
        ("", "", {"systems": ["markov", "logistic"]}, "does not make it"),
        ("    config: config", '    config: config\n    prefix: "inner"', {}, "set outdir"),
    ],
)
def test_a_module_refuses_a_file_of_a_dropped_system_and_a_prefix(lab, old, new, dynamics, message):
    (lab.folder / "Snakefile").write_text(LAB.replace(old, new, 1))
    assert message in lab.refused("--cores", 1, dynamics=dynamics)


def test_two_modules_compare_two_settings(lab):
    shutil.copytree(lab.outdir, lab.folder / "hot")
    hot = """
module hot:
    snakefile: icldyn.SNAKEFILE
    config: config | {"outdir": "hot", "dynamics": config["dynamics"] | {"temperature": 0.5}}

use rule * from hot as hot_*
"""
    (lab.folder / "Snakefile").write_text(LAB + hot)
    losses = ["out/losses/tiny/brownian-seed0.h5", "hot/losses/tiny/brownian-seed0.h5"]
    assert not lab.run(*losses, "--cores", 2)
    recorded = [records(lab.folder / out)["losses/tiny/brownian-seed0.h5"] for out in ("out", "hot")]
    assert [record["params"]["temperature"] for record in recorded] == [1, 0.5]
    assert len({(lab.folder / file).read_bytes() for file in losses}) == 2
    assert lab.does_nothing(*losses, "--cores", 2)


def test_a_users_checkpoint_may_choose_among_the_results(lab):
    choosing = """
checkpoint choose:
    input: config["outdir"] + "/losses/tiny/brownian-seed0.h5"
    output: "choice.txt"
    shell: "echo logistic > {output}"

def chosen(wildcards):
    return f"{config['outdir']}/losses/tiny/{Path(checkpoints.choose.get().output[0]).read_text().strip()}-seed0.h5"

rule copy:
    input: chosen
    output: "chosen.h5"
    shell: "cp {input} {output}"
"""
    (lab.folder / "Snakefile").write_text(LAB + choosing)
    ran = lab.run("chosen.h5", "--cores", 2, dynamics=HOTTER)
    assert ran == {"score": {"tiny/brownian-seed0", "tiny/logistic-seed0"}}
    assert (lab.folder / "chosen.h5").read_bytes() == (lab.outdir / "losses/tiny/logistic-seed0.h5").read_bytes()


def test_a_data_file_that_a_users_rule_remakes_stops_the_job_that_reads_it(lab):
    (lab.folder / "river.csv").write_text("".join(f"{day % 7}\n" for day in range(30)))
    river = 'rule river:\n    output: "river.csv"\n    shell: "seq 40 > {output}"\n'
    (lab.folder / "Snakefile").write_text(LAB + river)
    words = ["out/data/river/observations.h5", "--cores", 1, "--forcerun", "river"]
    done = lab.snakemake(*words, check=False, dynamics={"data": {"river": "river.csv"}})
    assert (done.returncode, "changed after the workflow started" in done.stdout) == (1, True)


def test_a_report_after_the_run_is_of_a_real_run(project):
    assert "score" in project.run("dyn09", "--report", "r.html", "--report-after-run", dynamics=HOTTER)
    assert "Brownian" in (project.folder / "r.html").read_text()


def test_a_dry_run_the_summary_and_the_dag_tell_the_truth_and_change_nothing(project):
    before = contents(project.outdir)
    assert jobs(project.snakemake("--dry-run", dynamics=HOTTER).stdout) == {
        "score": 4,
        "draw": 1,
        "tabulate": 1,
        "write_report": 1,
        "figures": 1,
    }
    rows = [line.split("\t") for line in project.snakemake("--summary", dynamics=HOTTER).stdout.splitlines()]
    states = {row[0].removeprefix("out/"): row[-2:] for row in rows if re.match(r"out/\w", row[0])}
    assert states.keys() == {name for record in records(project.outdir).values() for name in record["outputs"]}
    assert states["pdfs/tiny/brownian-seed0.h5"] == states["figures/dyn08.png"] == ["ok", "no update"]
    assert states["fits.csv"][1] == states["figures/dyn09.pdf"][1] == "update pending"
    nodes = re.findall(r'label = "([^"]+)".*style="(.*)"', project.snakemake("dyn09", "--dag", dynamics=HOTTER).stdout)
    assert {label.split("\\n")[0]: "dashed" not in style for label, style in nodes} == {
        **dict.fromkeys(("simulate", "extract", "baseline", "score_baselines", "fetch_weights"), False),
        **dict.fromkeys(("write_manifest", "score", "draw", "dyn09"), True),
    }
    project.plan(dynamics=HOTTER)
    assert project.snakemake("--delete-all-output", "--dry-run").returncode == 0
    assert contents(project.outdir) == before


def test_deleting_all_output_leaves_the_cache(project):
    outputs = {name: sha for record in records(project.outdir).values() for name, sha in record["outputs"].items()}
    project.snakemake("--delete-all-output")
    assert not [name for name in outputs if (project.outdir / name).exists()]
    assert project.run().keys() == {"report"}
    assert {
        name: sha for record in records(project.outdir).values() for name, sha in record["outputs"].items()
    } == outputs
    assert not project.problems()


def test_forcerun_recomputes_what_it_names_and_nothing_that_comes_out_the_same(project):
    forced = ["out/pdfs/hub/markov4-seed0.h5", "train_linear-gpt2-1l-seed0", "out/series/logistic-seed0.h5"]
    assert project.run("figures", "--forcerun", *forced) == {
        "extract": {"hub/markov4-seed0"},
        "train": {"models/linear-gpt2-1l-seed0/final"},
        "simulate": {"logistic-seed0"},
        "report": {"index"},
    }
    assert not project.problems()


def test_touch_cannot_pass_a_stale_result_off_as_current(project):
    assert "icldyn keep" in project.refused("--touch", dynamics=HOTTER)
    assert project.run("out/losses/tiny/brownian-seed0.h5", dynamics=HOTTER).keys() == {"score"}


def test_every_rule_has_a_description(project):
    listed = project.snakemake("--list-rules").stdout.partition("results in")[2].splitlines()[1:]
    assert len(listed) > 60
    assert [line for line in listed if not re.fullmatch(r"\S+ \(.{20,}\)", line)] == []


def test_the_longest_extraction_starts_first(project):
    dynamics = {"checkpoints": [LOCAL], "seeds": [7], "system_states": {"logistic": 60}}
    project.snakemake("fits", "--cores", 1, dynamics=dynamics)
    assert re.findall(r"computing pdfs/tiny/(\w+)", project.said) == ["logistic", "brownian", "markov4"]
