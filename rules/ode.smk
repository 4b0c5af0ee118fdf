# Each solver has its own rules, since its snapshots and suites differ by name. A profile can so set its resources.
for training in ode.trainings:
    label, needs = training.label, estimator.of_files([training.solver.model])
    suites, examples = ode.evaluations_of(training), ode.evaluations_of(training, examples=True)

    rule:
        """One GPT-2, trained from scratch. A stopped job goes on from its last checkpoint."""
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
        """The errors of one trained solver, and of its snapshots, on each suite of equations."""
        name:
            f"evaluate_{label}"
        input:
            stamp=RUN.stamp,
            weights=in_results(each.weights for each in suites),
        output:
            errors=in_results(each.path for each in suites),
        log:
            LOGS / f"evaluate/{label}.log",
        conda:
            "../envs/icldyn.yaml"
        resources:
            **resources_for(estimator.of_evaluations(suites, training)),
        params:
            settings=[each.settings for each in suites],
            code=RUN.code("evaluate"),
        script:
            "../workflow/scripts/evaluate.py"

    rule:
        """The same on the few equations of the examples, whose figures need not wait for thousands of others."""
        name:
            f"evaluate_examples_{label}"
        input:
            stamp=RUN.stamp,
            weights=in_results(each.weights for each in examples),
        output:
            errors=in_results(each.path for each in examples),
        log:
            LOGS / f"evaluate_examples/{label}.log",
        conda:
            "../envs/icldyn.yaml"
        resources:
            **resources_for(estimator.of_evaluations(examples, training)),
        params:
            settings=[each.settings for each in examples],
            code=RUN.code("evaluate"),
        script:
            "../workflow/scripts/evaluate.py"


rule evaluate_classical:
    """The errors of Euler's methods, RK4 and linear interpolation on the same suites."""
    input:
        stamp=RUN.stamp,
    output:
        errors=in_results(each.path for each in ode.classical()),
    log:
        LOGS / "evaluate_classical.log",
    conda:
        "../envs/icldyn.yaml"
    resources:
        **resources_for(estimator.of_evaluations(ode.classical())),
    params:
        settings=[each.settings for each in ode.classical()],
        code=RUN.code("evaluate"),
    script:
        "../workflow/scripts/evaluate.py"


for training in ode.hidden_trainings:
    label, needs = training.label, estimator.of_files([training.solver.model])
    suites, users_code = ode.evaluations_of(training), ode.families.get(training.solver.equation)

    rule:
        """One GPT-2, trained from scratch on a family of hidden equations."""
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
        """The errors of that model on each suite of its family."""
        name:
            f"evaluate_{label}"
        input:
            stamp=RUN.stamp,
            weights=OUT / "ode/models" / label / "final.safetensors",
        output:
            errors=in_results(each.path for each in suites),
        log:
            LOGS / f"evaluate/{label}.log",
        conda:
            "../envs/icldyn.yaml"
        resources:
            **resources_for(estimator.of_evaluations(suites, training)),
        params:
            settings=[each.settings for each in suites],
            code=RUN.code("evaluate_hidden"),
            users_code=users_code,
        script:
            "../workflow/scripts/evaluate_hidden.py"


rule evaluate_rivals:
    """The errors of interpolation and least squares on one family of hidden equations."""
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
        settings=lambda w: [each.settings for each in ode.rivals(w.family)],
        code=RUN.code("evaluate_hidden"),
        users_code=lambda w: ode.families.get(w.family),
    script:
        "../workflow/scripts/evaluate_hidden.py"
