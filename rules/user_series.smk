# Predicting and scoring a series from a user's data file. Such a series has no true law, only its observed values.
#
# The series is cut into stretches. Each stretch is one prompt with its own scale, and stretches.h5 lists them.


rule read_user_series:
    """Read the chosen columns of a user's data file."""
    input:
        stamp=RUN.stamp,
        file=data_file,
    output:
        observations=OUT / "data/{name}/observations.h5",
    log:
        LOGS / "read_user_series/{name}.log",
    wildcard_constraints:
        name=one_of(data.readings),
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=lambda w: data.readings[w.name],
        code=RUN.code("read_user_series"),
        file=lambda w: data.file(w.name),
    script:
        "../workflow/scripts/read_user_series.py"


rule extract_user_series:
    """Run one language model on a user's series, and store its distribution of each state."""
    input:
        stamp=RUN.stamp,
        weights=OUT / FETCHED_MARKER,
        observations=OUT / "data/{name}/observations.h5",
    output:
        pdfs=OUT / "data/{name}/{model}/pdfs.h5",
        stretches=OUT / "data/{name}/{model}/stretches.h5",
    log:
        LOGS / "extract_user_series/{model}/{name}.log",
    conda:
        "../envs/icldyn.yaml"
    threads: model_threads
    resources:
        **resources_for(lambda w: estimator.of_files([data_run(w).pdfs])),
    params:
        settings=lambda w: data.extraction(data_run(w)),
        code=RUN.code("extract_user_series"),
        weights=lambda w: study.weights[w.model],
    script:
        "../workflow/scripts/extract_user_series.py"


rule sample_user_series:
    """Sample paths from one language model, past the end of a user's series."""
    input:
        stamp=RUN.stamp,
        weights=OUT / FETCHED_MARKER,
        observations=OUT / "data/{name}/observations.h5",
    output:
        paths=OUT / "data/{name}/{model}/paths.h5",
    log:
        LOGS / "sample_user_series/{model}/{name}.log",
    conda:
        "../envs/icldyn.yaml"
    threads: model_threads
    resources:
        **resources_for(lambda w: estimator.of_files([data_run(w).paths])),
    params:
        settings=lambda w: data.sampling(data_run(w)),
        code=RUN.code("sample_user_series"),
        weights=lambda w: study.weights[w.model],
    script:
        "../workflow/scripts/sample_user_series.py"


rule score_user_series:
    """Score one model and the baselines on a user's series, in the user's units."""
    input:
        stamp=RUN.stamp,
        observations=OUT / "data/{name}/observations.h5",
        stretches=OUT / "data/{name}/{model}/stretches.h5",
        pdfs=OUT / "data/{name}/{model}/pdfs.h5",
        paths=sampled_paths,
    output:
        scores=OUT / "data/{name}/{model}/scores.h5",
    log:
        LOGS / "score_user_series/{model}/{name}.log",
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=lambda w: data.scoring(data_run(w)),
        code=lambda w: RUN.code("score_user_series", *data.baseline_modules(data_run(w))),
    script:
        "../workflow/scripts/score_user_series.py"


rule forecast_user_series:
    """Score an added forecaster on a user's series, giving it the same digits that one model read."""
    input:
        stamp=RUN.stamp,
        weights=weights_of_forecaster,
        observations=OUT / "data/{name}/observations.h5",
        stretches=OUT / "data/{name}/{model}/stretches.h5",
        paths=sampled_paths,
    output:
        scores=OUT / "data/{name}/{model}/scores-{method}.h5",
    log:
        LOGS / "forecast_user_series/{method}/{model}/{name}.log",
    wildcard_constraints:
        method=one_of(study.forecasters.added),
    conda:
        "../envs/icldyn.yaml"
    resources:
        **resources_for(lambda w: estimator.of_forecaster(w.method, [data_run(w).states * data_run(w).variables])),
    params:
        settings=lambda w: data.forecaster_scoring(data_run(w), w.method),
        code=lambda w: RUN.code("forecast_user_series", study.forecasters.module(w.method)),
        forecaster=lambda w: study.forecasters.files(w.method),
    script:
        "../workflow/scripts/forecast_user_series.py"
