# A rule per solver, as for checkpoints. The longest starts first.
for rank, (solver, planned) in enumerate(study.rules("train_").items()):

    rule:
        """One GPT-2, trained from scratch. A stopped job resumes from ode/checkpoints/, which is no output."""
        name:
            f"train_{solver}"
        input:
            definition=planned.users_files,
        output:
            weights=planned.writes("ode/models/{solver}/{snapshot}.safetensors"),
            curve=planned.writes("ode/models/{solver}/log.h5"),
        log:
            OUT / f".jobs/train/{solver}.log",
        priority: 2 + rank
        conda:
            "../envs/icldyn.yaml"
        resources:
            **planned.resources,
        params:
            config=study.config("ode.recipe", "ode.recipes", "ode.hidden", "ode.length", "ode.snapshots"),
            orders=planned.orders,
        script:
            "../workflow/scripts/train.py"


planned = study.jobs("evaluate", "solver")


rule evaluate:
    """The errors of one trained solver, or one of its snapshots, on each suite of equations."""
    input:
        weights=planned.reads("ode/models/{trained}/{snapshot}.safetensors"),
    output:
        errors=planned.writes("ode/errors/{solver}/{suite}.h5"),
    log:
        OUT / ".jobs/evaluate/{solver}.log",
    wildcard_constraints:
        **planned.constraints,
    conda:
        "../envs/icldyn.yaml"
    resources:
        **planned.resources,
    params:
        config=study.config("ode.evaluation"),
        orders=planned.orders,
    script:
        "../workflow/scripts/evaluate.py"


planned = study.jobs("evaluate_classical")


rule evaluate_classical:
    """The errors of Euler's methods, RK4 and linear interpolation on the same suites."""
    output:
        errors=planned.writes("ode/errors/{method}/{suite}.h5"),
    log:
        OUT / ".jobs/evaluate_classical.log",
    conda:
        "../envs/icldyn.yaml"
    resources:
        **planned.resources,
    params:
        config=study.config("ode.evaluation"),
        orders=planned.orders,
    script:
        "../workflow/scripts/evaluate.py"


planned = study.jobs("evaluate_rivals", "family")


rule evaluate_rivals:
    """The errors of interpolation and least squares on one family of hidden equations."""
    input:
        definition=planned.users_files,
    output:
        errors=planned.writes("ode/errors/{family}-{method}/{suite}.h5"),
    log:
        OUT / ".jobs/evaluate_rivals/{family}.log",
    wildcard_constraints:
        **planned.constraints,
    conda:
        "../envs/icldyn.yaml"
    resources:
        **planned.resources,
    params:
        config=study.config("ode.evaluation", "ode.hidden"),
        orders=planned.orders,
    script:
        "../workflow/scripts/evaluate.py"
