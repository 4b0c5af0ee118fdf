# Running language models on the series. To extract is to compute a model's distribution of each state.


rule fetch_weights:
    """Download one model's files, so that the jobs that run the model need no network."""
    input:
        stamp=RUN.stamp,
    output:
        touch(OUT / FETCHED_MARKER),
    log:
        LOGS / "fetch_weights/{model}.log",
    wildcard_constraints:
        model=one_of(study.weights),
    priority: TOP_PRIORITY
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        identity=lambda w: study.weights[w.model].identity,
        download=lambda w: download_of(w.model, study, inventory),
    script:
        "../workflow/scripts/fetch_weights.py"


rule extract:
    """Run one language model on one system's series, and store its distribution of each state."""
    input:
        stamp=RUN.stamp,
        weights=OUT / FETCHED_MARKER,
        series=seeds("series/{system}-seed{seed}{variant}.h5"),
    output:
        pdfs=seeds("pdfs/{model}/{system}-seed{seed}{variant}{reading}.h5"),
    log:
        LOGS / "extract/{model}/{system}{variant}{reading}.log",
    priority: lambda w: estimator.of_files(run.pdfs for run in runs_of(w)).cpu_seconds  # longest job first
    conda:
        "../envs/icldyn.yaml"
    threads: model_threads
    resources:
        **resources_for(lambda w: estimator.of_files(run.pdfs for run in runs_of(w))),
    params:
        settings=lambda w: [dynamics.extraction(run) for run in runs_of(w)],
        code=RUN.code("extract"),
        weights=lambda w: study.weights[w.model],
    script:
        "../workflow/scripts/extract.py"


rule sample:
    """Sample paths several states ahead from one language model, at a few points in one system's series."""
    input:
        stamp=RUN.stamp,
        weights=OUT / FETCHED_MARKER,
        series=seeds("series/{system}-seed{seed}.h5"),
    output:
        paths=seeds("paths/{model}/{system}-seed{seed}.h5"),
    log:
        LOGS / "sample/{model}/{system}.log",
    conda:
        "../envs/icldyn.yaml"
    threads: model_threads
    resources:
        **resources_for(lambda w: estimator.of_files(run.paths for run in runs_of(w))),
    params:
        settings=lambda w: [dynamics.sampling(run) for run in runs_of(w)],
        code=RUN.code("sample"),
        weights=lambda w: study.weights[w.model],
    script:
        "../workflow/scripts/sample.py"


rule extract_joint:
    """Store one language model's joint distribution of two variables, at the last state of the first seed's series."""
    input:
        stamp=RUN.stamp,
        weights=OUT / FETCHED_MARKER,
        series=seeds("series/{system}-seed{seed}.h5")[0],
    output:
        joint=seeds("joint/{model}/{system}-seed{seed}.h5")[0],
    log:
        LOGS / "extract_joint/{model}/{system}.log",
    conda:
        "../envs/icldyn.yaml"
    threads: model_threads
    resources:
        **resources_for(lambda w: estimator.of_files([runs_of(w)[0].joint])),
    params:
        settings=lambda w: dynamics.joint_extraction(runs_of(w)[0]),
        code=RUN.code("extract_joint"),
        weights=lambda w: study.weights[w.model],
    script:
        "../workflow/scripts/extract_joint.py"


# On a cluster, one job runs a checkpoint on all its series, so that the checkpoint is loaded only once. The rules for
# those jobs have no wildcards, so Snakemake prefers them to `extract` and `sample`.
# Without a cluster, extract_<model> is only a target, and the rule `extract` does the work.
for model, runs in dynamics.by_model().items():
    sampled = [run for run in runs if run.paths]
    if not cluster():

        rule:
            """Target: run this language model on all its series."""
            name:
                f"extract_{model}"
            input:
                lambda w, runs=runs: RUN.inputs_of_target([run.pdfs for run in runs]),

        continue

    rule:
        """Run this language model on all its series in one job, and store its distribution of each state."""
        name:
            f"extract_{model}"
        input:
            stamp=RUN.stamp,
            weights=OUT / FETCHED_MARKER.format(model=model),
            series=in_results(run.series for run in runs),
        output:
            pdfs=in_results(run.pdfs for run in runs),
        log:
            LOGS / f"extract/{model}.log",
        conda:
            "../envs/icldyn.yaml"
        threads: site.cpus
        resources:
            **resources_for(lambda w, runs=runs: estimator.of_files(run.pdfs for run in runs)),
        params:
            settings=[dynamics.extraction(run) for run in runs],
            code=RUN.code("extract"),
            weights=study.weights[model],
        script:
            "../workflow/scripts/extract.py"

    rule:
        """Sample paths several states ahead from this language model, for all its series in one job."""
        name:
            f"sample_{model}"
        input:
            stamp=RUN.stamp,
            weights=OUT / FETCHED_MARKER.format(model=model),
            series=in_results(run.series for run in sampled),
        output:
            paths=in_results(run.paths for run in sampled),
        log:
            LOGS / f"sample/{model}.log",
        conda:
            "../envs/icldyn.yaml"
        threads: site.cpus
        resources:
            **resources_for(lambda w, runs=sampled: estimator.of_files(run.paths for run in runs)),
        params:
            settings=[dynamics.sampling(run) for run in sampled],
            code=RUN.code("sample"),
            weights=study.weights[model],
        script:
            "../workflow/scripts/sample.py"
