rule train:
    """One solver. Its checkpoint is no declared output, so a job that is stopped resumes."""
    output:
        study.pattern("train"),
    log:
        study.pattern("train", "log"),
    conda:
        "../envs/icldyn.yaml"
    priority: 1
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
    params:
        job=study.command,
    shell:
        "{params.job} --log {log:q} {output:q}"
