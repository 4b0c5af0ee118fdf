planned = study.jobs("baseline", "system")


rule baseline:
    """Each baseline's predictions of one system's series."""
    input:
        series=planned.reads("series/{system}{draw}.h5"),
    output:
        forecasts=planned.writes("baselines/{method}/{system}{draw}.h5"),
    log:
        OUT / ".jobs/baseline/{system}.log",
    wildcard_constraints:
        **planned.constraints,
    conda:
        "../envs/icldyn.yaml"
    resources:
        **planned.resources,
    params:
        config=study.config("dynamics.baselines", "dynamics.parameters"),
        orders=planned.orders,
    script:
        "../workflow/scripts/baseline.py"


planned = study.jobs("score_baselines", "model", "system")


rule score_baselines:
    """The baselines' losses on one system, on one model's bins."""
    input:
        series=planned.reads("series/{system}{draw}.h5"),
        pdfs=planned.reads("pdfs/{model}/{system}{draw}.h5"),
        forecasts=planned.reads("baselines/{method}/{system}{draw}.h5"),
    output:
        losses=planned.writes("baseline_losses/{model}/{system}{draw}.h5"),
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
