rule simulate:
    """One system's series, a file per seed; or the series in a user's file."""
    output:
        study.pattern("simulate"),
    log:
        study.pattern("simulate", "log"),
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        job=study.command,
    shell:
        "{params.job} --log {log:q} {output:q}"


rule import_published:
    """One system's series and distributions from the authors' files."""
    output:
        study.pattern("published"),
    log:
        study.pattern("published", "log"),
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        job=study.command,
    shell:
        "{params.job} --log {log:q} {output:q}"
