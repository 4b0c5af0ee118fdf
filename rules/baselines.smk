rule baseline:
    """Each baseline's predictions of one system's series."""
    input:
        ancient(study.inputs("baseline")),
    output:
        study.pattern("baseline"),
    log:
        study.pattern("baseline", "log"),
    conda:
        "../envs/icldyn.yaml"
    resources:
        **study.resources("baseline"),
    params:
        job=study.command,
    shell:
        "{params.job} --log {log:q} {output:q}"


rule score_baselines:
    """Their losses, on one model's bins."""
    input:
        ancient(study.inputs("score_baselines")),
    output:
        study.pattern("score_baselines"),
    log:
        study.pattern("score_baselines", "log"),
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        job=study.command,
    shell:
        "{params.job} --log {log:q} {output:q}"
