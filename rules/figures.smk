# What a figure or table can read. Each takes only the systems and kinds of file that it shows.
STORED = {
    "series": "series/{label}.h5",
    "pdfs": "pdfs/{model}/{label}.h5",
    "losses": "losses/{model}/{label}.h5",
    "forecasts": "baselines/{method}/{label}.h5",
    "baseline_losses": "baseline_losses/{model}/{label}.h5",
    "forecast_losses": "forecast_losses/{model}/{forecaster}/{label}.h5",
    "paths": "paths/{model}/{label}.h5",
    "joint_laws": "joint/{model}/{label}.h5",
    "ahead": "ahead/{forecaster}/{label}.h5",
    "surrogates": "surrogates/{model}/{system}.h5",
    "dimensions": "dimensions/{system}.h5",
    "user_series": "data/{name}/{file}.h5",
    "errors": "ode/errors/{solver}/{suite}.h5",
    "training_curves": "ode/models/{solver}/log.h5",
}

for planned in study.rules("draw", "figure"):

    rule:
        """One figure: its table of traced numbers, and the pictures drawn from that alone."""
        name:
            planned.name
        input:
            planned.start,
            **{kind: planned.reads(pattern, one_a_job=True) for kind, pattern in STORED.items()},
        output:
            table=OUT / "figures/{figure}.csv",
            pdf=OUT / "figures/{figure}.pdf",
            png=report(
                OUT / "figures/{figure}.png",
                caption="../workflow/report/figure.rst",
                category=lambda wildcards: study.caption(wildcards).study,
                labels={"figure": "{figure}"},
            ),
        log:
            OUT / ".jobs/draw/{figure}.log",
        wildcard_constraints:
            **planned.constraints,
        localrule: True
        conda:
            "../envs/icldyn.yaml"
        params:
            job=planned.command,
            caption=study.caption,
        shell:
            RUN


for planned in study.rules("tabulate", "table"):

    rule:
        """One table of results, such as fits.csv or claims/ode.csv."""
        name:
            planned.name
        input:
            planned.start,
            **{kind: planned.reads(pattern, one_a_job=True) for kind, pattern in STORED.items()},
        output:
            table=OUT / "{table}.csv",
        log:
            OUT / ".jobs/tabulate/{table}.log",
        wildcard_constraints:
            **planned.constraints,
        localrule: True
        conda:
            "../envs/icldyn.yaml"
        params:
            job=planned.command,
        shell:
            RUN
