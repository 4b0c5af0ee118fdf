# The second study: training ODE solvers, and evaluating them on suites of equations.
#
# A suite is a set of test equations. A snapshot is a solver's weights from part of the way through its training. The
# param `options` has the device, whether to compile, and the time between checkpoints.
#
# A loop writes the rules of each solver, because solvers have different snapshots and suites, and so different outputs.
# This also lets a profile set one solver's resources by its rule's name.

for training in ode.trainings:
    label = training.label
    needs = estimator.of_files([training.solver.model])
    suites = ode.evaluations_of(training)
    examples = ode.evaluations_of(training, examples=True)

    rule:
        """Train one GPT-2 from scratch to solve ODEs in context. A stopped job resumes from its last checkpoint."""
        name:
            f"train_{label}"
        input:
            stamp=RUN.stamp,
        output:
            weights=OUT / "ode/models" / label / "final.safetensors",
            curve=OUT / "ode/models" / label / "log.h5",
            snapshots=in_results(training.snapshots.values()),
        log:
            LOGS / f"train/{label}.log",
        priority: round(needs.cpu_seconds)
        conda:
            "../envs/icldyn.yaml"
        resources:
            **resources_for(needs),
        params:
            settings=training.settings,
            code=RUN.code("train"),
            options=training.options,
        script:
            "../workflow/scripts/train.py"

    rule:
        """Measure the errors of one trained solver, and of its snapshots, on each suite of equations."""
        name:
            f"evaluate_{label}"
        input:
            stamp=RUN.stamp,
            weights=in_results(evaluation.weights for evaluation in suites),
        output:
            errors=in_results(evaluation.path for evaluation in suites),
        log:
            LOGS / f"evaluate/{label}.log",
        conda:
            "../envs/icldyn.yaml"
        resources:
            **resources_for(estimator.of_evaluations(suites, training)),
        params:
            settings=[evaluation.settings for evaluation in suites],
            code=RUN.code("evaluate"),
        script:
            "../workflow/scripts/evaluate.py"

    rule:
        """Solve the few example equations with one trained solver, so their figures need not wait for the suites."""
        name:
            f"evaluate_examples_{label}"
        input:
            stamp=RUN.stamp,
            weights=in_results(evaluation.weights for evaluation in examples),
        output:
            errors=in_results(evaluation.path for evaluation in examples),
        log:
            LOGS / f"evaluate_examples/{label}.log",
        conda:
            "../envs/icldyn.yaml"
        resources:
            **resources_for(estimator.of_evaluations(examples, training)),
        params:
            settings=[evaluation.settings for evaluation in examples],
            code=RUN.code("evaluate"),
        script:
            "../workflow/scripts/evaluate.py"


rule evaluate_classical:
    """Measure the errors of Euler's methods, RK4 and linear interpolation on the suites of equations."""
    input:
        stamp=RUN.stamp,
    output:
        errors=in_results(evaluation.path for evaluation in ode.classical()),
    log:
        LOGS / "evaluate_classical.log",
    conda:
        "../envs/icldyn.yaml"
    resources:
        **resources_for(estimator.of_evaluations(ode.classical())),
    params:
        settings=[evaluation.settings for evaluation in ode.classical()],
        code=RUN.code("evaluate"),
    script:
        "../workflow/scripts/evaluate.py"


for training in ode.hidden_trainings:
    label = training.label
    needs = estimator.of_files([training.solver.model])
    suites = ode.evaluations_of(training)
    users_code = ode.families.get(training.solver.equation)  # None for a built-in family

    rule:
        """Train one GPT-2 from scratch on a family of hidden equations, which it knows only from example solutions."""
        name:
            f"train_{label}"
        input:
            stamp=RUN.stamp,
        output:
            weights=OUT / "ode/models" / label / "final.safetensors",
            curve=OUT / "ode/models" / label / "log.h5",
        log:
            LOGS / f"train/{label}.log",
        priority: round(needs.cpu_seconds)
        conda:
            "../envs/icldyn.yaml"
        resources:
            **resources_for(needs),
        params:
            settings=training.settings,
            code=RUN.code("train_hidden"),
            options=training.options,
            users_code=users_code,
        script:
            "../workflow/scripts/train_hidden.py"

    rule:
        """Measure the errors of one solver of hidden equations on each suite of its family."""
        name:
            f"evaluate_{label}"
        input:
            stamp=RUN.stamp,
            weights=OUT / "ode/models" / label / "final.safetensors",
        output:
            errors=in_results(evaluation.path for evaluation in suites),
        log:
            LOGS / f"evaluate/{label}.log",
        conda:
            "../envs/icldyn.yaml"
        resources:
            **resources_for(estimator.of_evaluations(suites, training)),
        params:
            settings=[evaluation.settings for evaluation in suites],
            code=RUN.code("evaluate_hidden"),
            users_code=users_code,
        script:
            "../workflow/scripts/evaluate_hidden.py"


rule evaluate_rivals:
    """Measure the errors of methods that need no training, such as interpolation, on a family of hidden equations."""
    input:
        stamp=RUN.stamp,
    output:
        errors=expand(OUT / "ode/errors/{{family}}-{method}/{suite}.h5", method=RIVALS, suite=HIDDEN_SUITES),
    log:
        LOGS / "evaluate_rivals/{family}.log",
    wildcard_constraints:
        family=one_of(study.config.ode.families),
    conda:
        "../envs/icldyn.yaml"
    resources:
        **resources_for(lambda w: estimator.of_evaluations(ode.rivals(w.family))),
    params:
        settings=lambda w: [evaluation.settings for evaluation in ode.rivals(w.family)],
        code=RUN.code("evaluate_hidden"),
        users_code=lambda w: ode.families.get(w.family),
    script:
        "../workflow/scripts/evaluate_hidden.py"
