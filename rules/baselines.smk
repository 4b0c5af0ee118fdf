# The forecasters that the language models are compared with. A baseline is built in. An added forecaster is one that
# the configuration adds: a user's file, or a pretrained time-series model.
#
# Several rules share a script, because they differ in their inputs and resources.


rule baseline:
    """Predict each state of one system's series with a simple baseline."""
    input:
        stamp=RUN.stamp,
        series=seeds("series/{system}-seed{seed}.h5"),
    output:
        forecasts=seeds("baselines/{method}/{system}-seed{seed}.h5"),
    log:
        LOGS / "baseline/{method}/{system}.log",
    wildcard_constraints:
        method=one_of(SIMPLE_BASELINES),
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=lambda w: [dynamics.forecast(run, w.method) for run in runs_of(w)],
        code=lambda w: RUN.code("forecast", study.forecasters.module(w.method)),
        forecaster=lambda w: study.forecasters.files(w.method, runs_of(w)[0]),
    script:
        "../workflow/scripts/forecast.py"


rule train_baseline:
    """Train a neural-network baseline on one system's series, and store its prediction of each state."""
    input:
        stamp=RUN.stamp,
        series=seeds("series/{system}-seed{seed}.h5"),
    output:
        forecasts=seeds("baselines/{method}/{system}-seed{seed}.h5"),
    log:
        LOGS / "baseline/{method}/{system}.log",
    wildcard_constraints:
        method=one_of(NETWORKS),
    conda:
        "../envs/icldyn.yaml"
    resources:
        **resources_for(forecaster_needs),
    params:
        settings=lambda w: [dynamics.forecast(run, w.method) for run in runs_of(w)],
        code=lambda w: RUN.code("forecast", study.forecasters.module(w.method)),
        forecaster=lambda w: study.forecasters.files(w.method),
    script:
        "../workflow/scripts/forecast.py"


rule added_forecaster:
    """Predict each state of one system's series with an added forecaster: a user's file or a time-series model."""
    input:
        stamp=RUN.stamp,
        weights=weights_of_forecaster,
        series=seeds("series/{system}-seed{seed}.h5"),
    output:
        forecasts=seeds("forecasts/{method}/{system}-seed{seed}.h5"),
    log:
        LOGS / "added_forecaster/{method}/{system}.log",
    wildcard_constraints:
        method=one_of(study.forecasters.added),
    conda:
        "../envs/icldyn.yaml"
    resources:
        **resources_for(forecaster_needs),
    params:
        settings=lambda w: [dynamics.forecast(run, w.method) for run in runs_of(w)],
        code=lambda w: RUN.code("forecast", study.forecasters.module(w.method)),
        forecaster=lambda w: study.forecasters.files(w.method),
    script:
        "../workflow/scripts/forecast.py"


rule look_ahead:
    """Predict several states ahead with a simple baseline, from the points where the language models sample paths."""
    input:
        stamp=RUN.stamp,
        series=seeds("series/{system}-seed{seed}.h5"),
    output:
        ahead=seeds("ahead/{method}/{system}-seed{seed}.h5"),
    log:
        LOGS / "look_ahead/{method}/{system}.log",
    wildcard_constraints:
        method=one_of(SIMPLE_BASELINES),
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=lambda w: [dynamics.forecast_ahead(run, w.method) for run in runs_of(w)],
        code=lambda w: RUN.code("forecast_ahead", study.forecasters.module(w.method)),
        forecaster=lambda w: study.forecasters.files(w.method),
    script:
        "../workflow/scripts/forecast_ahead.py"


rule look_ahead_added:
    """Predict several states ahead with a neural-network baseline, a user's file or a time-series model."""
    input:
        stamp=RUN.stamp,
        weights=weights_of_forecaster,
        series=seeds("series/{system}-seed{seed}.h5"),
    output:
        ahead=seeds("ahead/{method}/{system}-seed{seed}.h5"),
    log:
        LOGS / "look_ahead/{method}/{system}.log",
    wildcard_constraints:
        method=one_of([*NETWORKS, *study.forecasters.added]),
    conda:
        "../envs/icldyn.yaml"
    resources:
        **resources_for(forecaster_needs),
    params:
        settings=lambda w: [dynamics.forecast_ahead(run, w.method) for run in runs_of(w)],
        code=lambda w: RUN.code("forecast_ahead", study.forecasters.module(w.method)),
        forecaster=lambda w: study.forecasters.files(w.method),
    script:
        "../workflow/scripts/forecast_ahead.py"


rule law_ahead:
    """Compute the true law several states ahead, from the points where the language models sample paths."""
    input:
        stamp=RUN.stamp,
        series=seeds("series/{system}-seed{seed}.h5"),
    output:
        ahead=seeds("ahead/truth/{system}-seed{seed}.h5"),
    log:
        LOGS / "look_ahead/truth/{system}.log",
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=lambda w: [dynamics.law_ahead(run) for run in runs_of(w)],
        code=RUN.code("law_ahead"),
    script:
        "../workflow/scripts/law_ahead.py"


for target, paths in study.forecaster_targets().items():

    rule:
        """Target: make all the baselines' predictions of one system, or all the predictions of one added forecaster."""
        name:
            target
        input:
            lambda w, paths=paths: RUN.inputs_of_target(paths),
