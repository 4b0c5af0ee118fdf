# icldyn: in-context learning of dynamics. `snakemake figures` builds everything; see docs/architecture.md.

from snakemake.utils import min_version

from icldyn.running.rules import PlannedStudy

min_version("9.20")

# Validates `config` over the defaults and the preset, and gives every file a key: a hash of its settings, its code
# and its inputs' keys. A job is stale if a key has changed. It links what the cache holds, and computes the rest.
#
# In the rules, `planned.writes(...)` and `planned.reads(...)` are `expand` over what the configuration plans. A
# {label} is a {system} and a {draw}: ou-seed0, markov4-seed0, or for one of the authors' files lorenz_system_12.
study = PlannedStudy(workflow, config)
OUT = study.outdir
RUN = "{params.job} {log:q}"  # workflow/scripts/job.py, with the job's tasks


resource_scopes:
    icldyn_turn="local",


for target in study.targets():

    rule:
        """A target: everything, a study, one figure or table for every model, or a group of jobs."""
        name:
            target.name
        input:
            target.files,
        params:
            target=target,


include: "rules/prepare.smk"
include: "rules/series.smk"
include: "rules/extract.smk"
include: "rules/score.smk"
include: "rules/baselines.smk"
include: "rules/ode.smk"
include: "rules/figures.smk"
include: "rules/report.smk"
