rule fetch_weights:
    """One model's files, so that the jobs that run it need no network."""
    input:
        stamp=RUN.stamp,
    output:
        touch(OUT / FETCHED),
    log:
        LOGS / "fetch_weights/{model}.log",
    wildcard_constraints:
        model=one_of(study.weights),
    priority: FIRST
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        identity=lambda w: study.weights[w.model].identity,
        download=lambda w: download_of(w.model, study, holdings),
    script:
        "../workflow/scripts/fetch_weights.py"


rule extract:
    """One checkpoint's distribution of each state of one system's series."""
    input:
        stamp=RUN.stamp,
        weights=OUT / FETCHED,
        series=seeds("series/{system}-seed{seed}{variant}.h5"),
    output:
        pdfs=seeds("pdfs/{model}/{system}-seed{seed}{variant}{reading}.h5"),
    log:
        LOGS / "extract/{model}/{system}{variant}{reading}.log",
    priority: lambda w: estimator.of_files(run.pdfs for run in runs_of(w)).cpu_seconds  # the longest first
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
    """The paths that one checkpoint draws from some places in one system's series."""
    input:
        stamp=RUN.stamp,
        weights=OUT / FETCHED,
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
    """One checkpoint's joint law of a system's two variables, at one state of the first seed."""
    input:
        stamp=RUN.stamp,
        weights=OUT / FETCHED,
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


# On a cluster each checkpoint is one job, so that it is loaded once. These rules have no wildcards, so Snakemake
# prefers them to `extract` and `sample`. Elsewhere, extract_<model> is a target.
for model, runs in dynamics.by_model().items():
    sampled = [run for run in runs if run.paths]
    if not cluster():

        rule:
            """A target: one checkpoint's distributions of all its series."""
            name:
                f"extract_{model}"
            input:
                lambda w, runs=runs: RUN.inputs_of_target([run.pdfs for run in runs]),

        continue

    rule:
        """One checkpoint's distribution of each state of all its series."""
        name:
            f"extract_{model}"
        input:
            stamp=RUN.stamp,
            weights=OUT / FETCHED.format(model=model),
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
        """The paths that one checkpoint draws from all its series."""
        name:
            f"sample_{model}"
        input:
            stamp=RUN.stamp,
            weights=OUT / FETCHED.format(model=model),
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
