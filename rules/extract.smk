# One job per checkpoint loads it once and works through its series.
for model, batches in study.extractions().items():

    rule:
        name:
            f"extract_{model}"
        input:
            ancient(study.above(batches)),
        output:
            study.markers(batches),
        log:
            study.path(f".jobs/extract/{model}.log"),
        priority: 1
        conda:
            "../envs/icldyn.yaml"
        threads: study.threads()
        resources:
            **study.resources(f"extract_{model}", batches),
        params:
            job=study.command,
        shell:
            "{params.job} --log {log:q} {output:q}"
