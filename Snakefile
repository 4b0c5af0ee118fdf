# icldyn: in-context learning of dynamics.
#
# `snakemake figures` builds everything, and `snakemake --list-rules` describes each rule. docs/architecture.md explains
# how the rules, the scripts and the library fit together. docs/glossary.md defines the terms. For example, a run is
# one model on one series, a state is one step of a series, and a law is the true distribution of the next state.

from pathlib import Path

from snakemake.persistence import PersistenceBase
from snakemake.utils import available_cpu_count, min_version

from icldyn import workarounds
from icldyn.cluster.resources import cluster
from icldyn.config.load import load_workflow_config
from icldyn.messages import plain_errors, say
from icldyn.store.workflow_run import Claim, WorkflowRun, refuse_unusable_folder
from icldyn.study.checks import check_sweeps
from icldyn.study.model_work import WorkInventory
from icldyn.study.products import TARGETS
from icldyn.study.start import download_what_the_study_reads, start
from icldyn.study.study import Study
from icldyn.study.summary import STOPPED_MESSAGE, closing_lines

min_version("9.20")

# Each job on a cluster reads this file again. Only Snakemake's main process prepares the workflow run, and a dry run
# downloads nothing.
IS_MAIN = workflow.is_main_process
MAY_DOWNLOAD = IS_MAIN and not workflow.output_settings.dryrun

with plain_errors():
    # Merge Snakemake's `config` into the defaults and the preset, and validate the result.
    configuration = load_workflow_config(config, workflow)
    OUT = Path(configuration.outdir).expanduser()
    if IS_MAIN:
        refuse_unusable_folder(OUT)
    if MAY_DOWNLOAD:
        download_what_the_study_reads(configuration)

    # What the configuration asks for: the runs, their files, and the settings of each rule.
    study = Study(configuration)
    dynamics, data, ode, products = study.dynamics, study.data, study.ode, study.products

    # The extractions and trainings that the results folder already holds. These decide which models are checked and
    # downloaded, and the estimate of the time. They do not decide which jobs run.
    inventory = WorkInventory(study)
    if MAY_DOWNLOAD:
        check_sweeps(inventory)

    # RUN guards against what Snakemake cannot see, such as lost metadata, or an edit while a job waits in a queue.
    RUN = WorkflowRun(OUT)
    if IS_MAIN:
        RUN.prepare(study.description(), study.files, study.modules(), study.users_code())
        say(f"preset {configuration.preset}, results in {OUT}", *study.notices)
    else:
        # A job that a killed workflow run left behind stops here, before Snakemake deletes the job's outputs.
        Claim(RUN.stamp).confirm()

if IS_MAIN:
    workarounds.rerun_jobs_with_unsound_metadata(PersistenceBase, RUN.is_configured)
if IS_MAIN and cluster():
    workarounds.remove_cpu_cap(workflow, available_cpu_count())


include: "rules/common.smk"


onstart:
    with plain_errors():
        start(RUN, study, inventory, estimator, workflow)
    workarounds.remove_default_rate_limit(workflow.scheduler)
    if cluster() == "slurm":
        workarounds.count_cancelled_jobs_as_failed()


onsuccess:
    outputs = RUN.names(file for job in workflow.dag.jobs for file in job.output)
    say(*closing_lines(study, outputs), prefix="")


onerror:
    say(STOPPED_MESSAGE)


# The first target is Snakemake's default. It is `figures`, which makes everything.
for target in TARGETS:

    rule:
        """Target: make everything, one study, or one figure or table for every model, as the name says."""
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
