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
        priority: 2
        conda:
            "../envs/icldyn.yaml"
        threads: workflow.cores
        params:
            job=study.command,
        shell:
            "{params.job} --log {log:q} {output:q}"
