# icldyn: in-context learning of dynamics. `snakemake figures` builds everything; see docs/architecture.md.

from pathlib import Path

from snakemake.persistence import PersistenceBase
from snakemake.utils import available_cpu_count, min_version

from icldyn import workarounds
from icldyn.cluster.resources import cluster
from icldyn.config.load import load_workflow_config
from icldyn.messages import plain_errors, say
from icldyn.store.workflow_run import Claim, WorkflowRun, refuse_unusable_folder
from icldyn.study.checks import check_sweeps
from icldyn.study.model_work import Holdings
from icldyn.study.products import TARGETS
from icldyn.study.start import download_what_the_study_reads, start
from icldyn.study.study import Study
from icldyn.study.summary import STOPPED, closing_lines

min_version("9.20")

# A cluster's job reads this file again. Only the main process prepares the run, and only a real run downloads.
IS_MAIN = workflow.is_main_process
IS_REAL = IS_MAIN and not workflow.output_settings.dryrun

with plain_errors():
    # Validates `config` over the defaults and the preset.
    configuration = load_workflow_config(config, workflow)
    OUT = Path(configuration.outdir).expanduser()
    if IS_MAIN:
        refuse_unusable_folder(OUT)
    if IS_REAL:
        download_what_the_study_reads(configuration)

    # What the configuration asks for: the runs, their files, and the settings of each rule.
    study = Study(configuration)
    dynamics, data, ode, products = study.dynamics, study.data, study.ode, study.products

    # What the results folder already holds of the models' work. It decides only what is checked, fetched and timed.
    holdings = Holdings(study)
    if IS_REAL:
        check_sweeps(holdings)

    # What Snakemake cannot see: lost metadata, a job left by a killed run, and an edit while a job waits.
    RUN = WorkflowRun(OUT)
    if IS_MAIN:
        RUN.prepare(study.description(), study.files, study.modules(), study.users_code())
        say(f"preset {configuration.preset}, results in {OUT}", *study.notices)
    else:
        Claim(RUN.stamp).confirm()  # a leftover job stops here, before Snakemake deletes its outputs

if IS_MAIN:
    workarounds.rerun_jobs_with_unsound_metadata(PersistenceBase, RUN.is_configured)
if IS_MAIN and cluster():
    workarounds.lift_the_cap_on_cpus(workflow, available_cpu_count())


include: "rules/common.smk"


onstart:
    with plain_errors():
        start(RUN, study, holdings, estimator, workflow)
    workarounds.lift_the_idle_rate_limit(workflow.scheduler)
    if cluster() == "slurm":
        workarounds.count_cancelled_jobs_as_failed()


onsuccess:
    say(*closing_lines(study, RUN.names(file for job in workflow.dag.jobs for file in job.output)), prefix="")


onerror:
    say(STOPPED)


# The first is `figures`, which is everything.
for target in TARGETS:

    rule:
        """A target: everything, one study, or one figure or table for every model."""
        name:
            target
        input:
            files_of_target(target),


include: "rules/series.smk"
include: "rules/extract.smk"
include: "rules/score.smk"
include: "rules/answers.smk"
include: "rules/baselines.smk"
include: "rules/published.smk"
include: "rules/user_series.smk"
include: "rules/ode.smk"
include: "rules/figures.smk"
