planned = study.jobs("score", "model", "system")


rule score:
    """One model's losses at every state of one system's series, against the true law."""
    input:
        series=planned.reads("series/{system}{draw}.h5"),
        pdfs=planned.reads("pdfs/{model}/{system}{draw}.h5"),
    output:
        losses=planned.writes("losses/{model}/{system}{draw}.h5"),
    log:
        OUT / ".jobs/score/{model}/{system}.log",
    wildcard_constraints:
        **planned.constraints,
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        config=study.config("dynamics.temperature", "dynamics.temperature_form"),
        orders=planned.orders,
    script:
        "../workflow/scripts/score.py"


planned = study.jobs("score_user_series", "name", "model")


rule score_user_series:
    """One model's scores on a user's series, and the baselines', in the user's units."""
    input:
        observations=OUT / "data/{name}/observations.h5",
        pdfs=OUT / "data/{name}/{model}/pdfs.h5",
        stretches=OUT / "data/{name}/{model}/stretches.h5",
        paths=planned.reads("data/{name}/{model}/paths.h5"),
    output:
        scores=OUT / "data/{name}/{model}/scores.h5",
    log:
        OUT / ".jobs/score_user_series/{model}/{name}.log",
    wildcard_constraints:
        **planned.constraints,
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        config=study.config("dynamics.temperature", "dynamics.temperature_form"),
        orders=planned.orders,
    script:
        "../workflow/scripts/score_user_series.py"
