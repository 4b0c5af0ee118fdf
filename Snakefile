# icldyn: in-context learning of dynamics. `snakemake figures` builds everything; see README.md.

from snakemake.utils import min_version

from icldyn.planning.driver import Driver

min_version("9.27")

# Validates `config` over the defaults and the preset, and plans every task.
study = Driver(workflow, config)


wildcard_constraints:
    batch=r"[\w.-]+",
    key="[0-9a-f]+",


# Every figure and table, and the report.
rule figures:
    default_target: True
    input:
        study.target("figures"),


for target in study.other_targets:

    rule:
        name:
            target
        input:
            study.target(target),


include: "rules/simulate.smk"
include: "rules/extract.smk"
include: "rules/score.smk"
include: "rules/baselines.smk"
include: "rules/ode.smk"
include: "rules/figures.smk"
include: "rules/report.smk"


onstart:
    study.hooks.start()


onsuccess:
    study.hooks.finish()
