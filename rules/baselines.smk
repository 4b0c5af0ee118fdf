rule baseline:
    """One simple baseline's predictions of one system's series."""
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
    """The same by a baseline that is a neural network."""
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
    """The same by a user's file or a time-series model."""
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
    """One simple baseline's predictions many steps ahead, from where the model drew its paths."""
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
    """The same by a network, a user's file or a time-series model."""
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
    """The true law of those states."""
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
        """A target: one system's baselines, or all of one added forecaster's predictions."""
        name:
            target
        input:
            lambda w, paths=paths: RUN.inputs_of_target(paths),
