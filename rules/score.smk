rule score:
    """One model's losses on one system."""
    input:
        ancient(study.inputs("score")),
    output:
        study.pattern("score"),
    log:
        study.pattern("score", "log"),
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        job=study.command,
    shell:
        "{params.job} --log {log:q} {output:q}"
