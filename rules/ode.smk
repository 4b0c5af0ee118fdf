# A job per solver, the longest started first. Its checkpoint is no declared output, so a stopped job resumes.
for rank, batch in enumerate(study.trainings()):

    rule:
        name:
            f"train_{batch.name}"
        output:
            study.path(batch.marker),
        log:
            study.path(f".jobs/train/{batch.name}.log"),
        priority: 2 + rank
        conda:
            "../envs/icldyn.yaml"
        resources:
            **study.resources(f"train_{batch.name}", [batch]),
        params:
            job=study.command,
        shell:
            "{params.job} --log {log:q} {output:q}"


rule evaluate:
    """One solver or snapshot on each suite of equations."""
    input:
        ancient(study.inputs("evaluate")),
    output:
        study.pattern("evaluate"),
    log:
        study.pattern("evaluate", "log"),
    conda:
        "../envs/icldyn.yaml"
    resources:
        **study.resources("evaluate"),
    params:
        job=study.command,
    shell:
        "{params.job} --log {log:q} {output:q}"
