planned = study.jobs("baseline", "system")


rule baseline:
    """Each baseline's predictions of one system's series, one step ahead and many; and the true law of those."""
    input:
        series=planned.reads("series/{system}{draw}.h5"),
    output:
        forecasts=planned.writes("baselines/{method}/{system}{draw}.h5"),
        ahead=planned.writes("ahead/{method}/{system}{draw}.h5"),
    log:
        OUT / ".jobs/baseline/{system}.log",
    wildcard_constraints:
        **planned.constraints,
    conda:
        "../envs/icldyn.yaml"
    resources:
        **planned.resources,
    params:
        config=study.config(
            "dynamics.baselines", "dynamics.parameters", "dynamics.ahead", "dynamics.states", "dynamics.system_states"
        ),
        orders=planned.orders,
    script:
        "../workflow/scripts/forecast.py"


# A rule per forecaster that the configuration adds, as for checkpoints.
for forecaster, planned in study.rules("forecast_").items():

    rule:
        """The predictions of a user's file or a time-series model. The job loads it once, for all its series."""
        name:
            f"forecast_{forecaster}"
        input:
            series=planned.reads("series/{label}.h5"),
            user_series=planned.reads("data/{name}/{file}.h5"),
            definition=planned.users_files,
        output:
            forecasts=planned.writes("forecasts/{forecaster}/{label}.h5"),
            ahead=planned.writes("ahead/{forecaster}/{label}.h5"),
            scores=planned.writes("data/{name}/{model}/scores-{forecaster}.h5"),
        log:
            OUT / f".jobs/forecast/{forecaster}.log",
        conda:
            "../envs/icldyn.yaml"
        resources:
            **planned.resources,
        params:
            config=study.config("dynamics.forecasters", "dynamics.ahead", "dynamics.states", "dynamics.system_states"),
            orders=planned.orders,
        script:
            "../workflow/scripts/forecast.py"


planned = study.jobs("score_baselines", "model", "system")


rule score_baselines:
    """The baselines' and other forecasters' losses on one system, on one model's bins."""
    input:
        series=planned.reads("series/{system}{draw}.h5"),
        pdfs=planned.reads("pdfs/{model}/{system}{draw}.h5"),
        baselines=planned.reads("baselines/{method}/{system}{draw}.h5"),
        forecasts=planned.reads("forecasts/{forecaster}/{system}{draw}.h5"),
    output:
        losses=planned.writes("baseline_losses/{model}/{system}{draw}.h5"),
        forecast_losses=planned.writes("forecast_losses/{model}/{forecaster}/{system}{draw}.h5"),
    log:
        OUT / ".jobs/score_baselines/{model}/{system}.log",
    wildcard_constraints:
        **planned.constraints,
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        config=study.config("dynamics.baselines.neural_systems", "dynamics.baselines.authors_network"),
        orders=planned.orders,
    script:
        "../workflow/scripts/score_baselines.py"


planned = study.jobs("fit_surrogates", "model")


rule fit_surrogates:
    """Simple estimators, fitted to one model's stored predictions of each system."""
    input:
        series=planned.reads("series/{label}.h5"),
        pdfs=planned.reads("pdfs/{model}/{label}.h5"),
    output:
        surrogates=planned.writes("surrogates/{model}/{system}.h5"),
    log:
        OUT / ".jobs/fit_surrogates/{model}.log",
    wildcard_constraints:
        **planned.constraints,
    conda:
        "../envs/icldyn.yaml"
    resources:
        **planned.resources,
    params:
        config=study.config("dynamics.seeds", "dynamics.own_systems", "dynamics.states", "dynamics.system_states"),
        orders=planned.orders,
    script:
        "../workflow/scripts/fit_surrogates.py"
