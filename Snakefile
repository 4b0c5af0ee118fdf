# icldyn: in-context learning of dynamics. `snakemake figures` builds everything; see docs/architecture.md.

from snakemake.utils import min_version

from icldyn.planning.rules import PlannedStudy

min_version("9.27")

# Validates `config` over the defaults and the preset, and gives every file a key: a hash of its settings, its code
# and its inputs' keys. A job runs if a key has changed, and only for those of its files that the targets need.
#
# In the rules, `planned.writes(...)` and `planned.reads(...)` are `expand` over what the configuration plans. A
# {label} is a {system} and a {draw}: ou-seed0, markov4-seed0, or for one of the authors' files lorenz_system_12.
study = PlannedStudy(workflow, config)
OUT = study.outdir


rule figures:
    """Every figure and table that the configuration selects, and the report."""
    input:
        study.target("figures"),


for target in study.other_targets:

    rule:
        """A target: a study, or one figure or table for every model."""
        name:
            target
        input:
            study.target(target),


include: "rules/series.smk"
include: "rules/extract.smk"
include: "rules/score.smk"
include: "rules/baselines.smk"
include: "rules/ode.smk"
include: "rules/figures.smk"
include: "rules/report.smk"
