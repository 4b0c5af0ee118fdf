# A rule per solver, so that a profile can set its resources by name.
for planned in study.trainings():

    rule:
        """One GPT-2, trained from scratch. A stopped job resumes from ode/checkpoints/, which is no output."""
        name:
            planned.name
        input:
            planned.start,
            definition=planned.users_files,
        output:
            weights=planned.writes("ode/models/{solver}/{snapshot}.safetensors"),
            curve=planned.writes("ode/models/{solver}/log.h5"),
        log:
            OUT / f".jobs/{planned.name.replace('_', '/', 1)}.log",
        priority: planned.seconds
        conda:
            "../envs/icldyn.yaml"
        resources:
            **planned.resources,
        params:
            job=planned.command,
        shell:
            RUN


# The few equations of the examples are a job apart, so that their figures need not wait for thousands of others.
for planned in [*study.rules("evaluate", "solver"), *study.rules("evaluate_examples", "solver")]:

    rule:
        """The errors of one trained solver, or one of its snapshots, on each suite of equations."""
        name:
            planned.name
        input:
            planned.start,
            weights=planned.reads("ode/models/{trained}/{snapshot}.safetensors"),
            definition=planned.users_files,
        output:
            errors=planned.writes("ode/errors/{solver}/{suite}.h5"),
        log:
            OUT / ".jobs" / planned.name.partition("+")[0] / "{solver}.log",
        wildcard_constraints:
            **planned.constraints,
        conda:
            "../envs/icldyn.yaml"
        resources:
            **planned.resources,
        params:
            job=planned.command,
        shell:
            RUN


for planned in study.rules("evaluate_classical"):

    rule:
        """The errors of Euler's methods, RK4 and linear interpolation on the same suites."""
        name:
            planned.name
        input:
            planned.start,
        output:
            errors=planned.writes("ode/errors/{method}/{suite}.h5"),
        log:
            OUT / ".jobs/evaluate_classical.log",
        conda:
            "../envs/icldyn.yaml"
        resources:
            **planned.resources,
        params:
            job=planned.command,
        shell:
            RUN


for planned in study.rules("evaluate_rivals", "family"):

    rule:
        """The errors of interpolation and least squares on one family of hidden equations."""
        name:
            planned.name
        input:
            planned.start,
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
            job=planned.command,
        shell:
            RUN
