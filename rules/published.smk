# The series and LLaMA-2 outputs that the authors of the first paper, on language models, published.
#
# The usual rules handle all the seeds of a system in one job. The authors' files are named by number and not by seed,
# so the usual rules are repeated here with other paths, and each file is a job of its own.

imported = dynamics.imported()


rule import_published:
    """Convert the first paper's published files to series, and to the distributions of the authors' LLaMA."""
    input:
        stamp=RUN.stamp,
    output:
        in_results(imported),
    log:
        LOGS / "import_published.log",
    priority: TOP_PRIORITY
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=list(imported.values()),
        code=RUN.code("published"),
        folder=published_folder(study.config),
    script:
        "../workflow/scripts/published.py"


# Run one of our checkpoints on one of the authors' series.
use rule extract as extract_published with:
    input:
        stamp=RUN.stamp,
        weights=OUT / FETCHED_MARKER,
        series=[OUT / "series/{file}.h5"],
    output:
        pdfs=[OUT / "pdfs/{model}/{file}.h5"],
    log:
        LOGS / "extract/{model}/{file}.log",
    wildcard_constraints:
        file=r"[a-z_]+_\d+-replay",


use rule score as score_published with:
    input:
        stamp=RUN.stamp,
        series=[OUT / "series/{file}.h5"],
        pdfs=[OUT / "pdfs/{model}/{file}.h5"],
    output:
        losses=[OUT / "losses/{model}/{file}.h5"],
    log:
        LOGS / "score/{model}/{file}.log",


use rule baseline as baseline_published with:
    input:
        stamp=RUN.stamp,
        series=[OUT / "series/{file}.h5"],
    output:
        forecasts=[OUT / "baselines/{method}/{file}.h5"],
    log:
        LOGS / "baseline/{method}/{file}.log",


use rule train_baseline as train_baseline_published with:
    input:
        stamp=RUN.stamp,
        series=[OUT / "series/{file}.h5"],
    output:
        forecasts=[OUT / "baselines/{method}/{file}.h5"],
    log:
        LOGS / "baseline/{method}/{file}.log",


use rule added_forecaster as added_forecaster_published with:
    input:
        stamp=RUN.stamp,
        weights=weights_of_forecaster,
        series=[OUT / "series/{file}.h5"],
    output:
        forecasts=[OUT / "forecasts/{method}/{file}.h5"],
    log:
        LOGS / "added_forecaster/{method}/{file}.log",


use rule score_baselines as score_baselines_published with:
    input:
        stamp=RUN.stamp,
        series=[OUT / "series/{file}.h5"],
        pdfs=[OUT / "pdfs/{model}/{file}.h5"],
        forecasts=lambda w: in_results(runs_of(w)[0].baselines.values()),
    output:
        losses=[OUT / "baseline_losses/{model}/{file}.h5"],
    log:
        LOGS / "score_baselines/{model}/{file}.log",


use rule score_forecasts as score_forecasts_published with:
    input:
        stamp=RUN.stamp,
        series=[OUT / "series/{file}.h5"],
        pdfs=[OUT / "pdfs/{model}/{file}.h5"],
        forecasts=[OUT / "forecasts/{method}/{file}.h5"],
    output:
        losses=[OUT / "forecast_losses/{model}/{method}/{file}.h5"],
    log:
        LOGS / "score_forecasts/{model}/{method}/{file}.log",
