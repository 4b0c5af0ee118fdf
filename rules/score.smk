# Scoring the stored predictions against the true law, and probing how a model makes them.


rule score:
    """Compute one model's losses against the true law, at each state of one system's series."""
    input:
        stamp=RUN.stamp,
        series=seeds("series/{system}-seed{seed}{variant}.h5"),
        pdfs=seeds("pdfs/{model}/{system}-seed{seed}{variant}{reading}.h5"),
    output:
        losses=seeds("losses/{model}/{system}-seed{seed}{variant}{reading}.h5"),
    log:
        LOGS / "score/{model}/{system}{variant}{reading}.log",
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=dynamics.scoring(),
        code=RUN.code("score"),
    script:
        "../workflow/scripts/score.py"


rule score_baselines:
    """Compute the baselines' losses on one system's series, on the bins of one model's distributions."""
    input:
        stamp=RUN.stamp,
        series=seeds("series/{system}-seed{seed}.h5"),
        pdfs=seeds("pdfs/{model}/{system}-seed{seed}.h5"),
        forecasts=lambda w: in_results(path for run in runs_of(w) for path in run.baselines.values()),
    output:
        losses=seeds("baseline_losses/{model}/{system}-seed{seed}.h5"),
    log:
        LOGS / "score_baselines/{model}/{system}.log",
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=lambda w: [{"methods": list(run.baselines)} for run in runs_of(w)],
        code=RUN.code("score_baselines"),
    script:
        "../workflow/scripts/score_baselines.py"


# An added forecaster's losses are kept apart from the baselines', so editing it reruns none of the paper's figures.
rule score_forecasts:
    """Compute one added forecaster's losses on one system's series, on the bins of one model's distributions."""
    input:
        stamp=RUN.stamp,
        series=seeds("series/{system}-seed{seed}.h5"),
        pdfs=seeds("pdfs/{model}/{system}-seed{seed}.h5"),
        forecasts=seeds("forecasts/{method}/{system}-seed{seed}.h5"),
    output:
        losses=seeds("forecast_losses/{model}/{method}/{system}-seed{seed}.h5"),
    log:
        LOGS / "score_forecasts/{model}/{method}/{system}.log",
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=lambda w: [{"methods": [w.method]} for run in runs_of(w)],
        code=RUN.code("score_baselines"),
    script:
        "../workflow/scripts/score_baselines.py"


rule fit_surrogates:
    """Fit simple estimators to imitate one model's predictions of one system, and measure how close they come."""
    input:
        stamp=RUN.stamp,
        series=lambda w: in_results(run.series for run in surrogates_of(w).scored),
        pdfs=lambda w: in_results(run.pdfs for run in surrogates_of(w).scored),
        control_series=lambda w: in_results(run.series for run in surrogates_of(w).controls),
        control_pdfs=lambda w: in_results(run.pdfs for run in surrogates_of(w).controls),
    output:
        surrogates=OUT / "surrogates/{model}/{system}.h5",
    log:
        LOGS / "fit_surrogates/{model}/{system}.log",
    conda:
        "../envs/icldyn.yaml"
    resources:
        **resources_for(SHORT_WORK),
    params:
        settings=lambda w: surrogates_of(w).settings,
        code=RUN.code("fit_surrogates"),
    script:
        "../workflow/scripts/fit_surrogates.py"


rule extract_edited:
    """Replace one symbol in each series of a Markov chain, and store one model's distribution of each state."""
    input:
        stamp=RUN.stamp,
        weights=OUT / FETCHED_MARKER,
        series=seeds("series/{system}-seed{seed}.h5"),
    output:
        edited=seeds("edited/{model}/{system}-seed{seed}.h5"),
    log:
        LOGS / "extract_edited/{model}/{system}.log",
    conda:
        "../envs/icldyn.yaml"
    threads: model_threads
    resources:
        **resources_for(lambda w: estimator.of_files(run.extra_stages["edited"] for run in runs_of(w))),
    params:
        settings=lambda w: [dynamics.edited_extraction(run) for run in runs_of(w)],
        code=RUN.code("extract_edited"),
        weights=lambda w: study.weights[w.model],
    script:
        "../workflow/scripts/extract_edited.py"
