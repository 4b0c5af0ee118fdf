# These are due in every run, since their input `asked` is new each time. But they are in the DAG only if a job waits
# for them, by `planned.start`: a stale job for start, and one that runs a pretrained model for its weights too.


rule check_device:
    """That the device works, and that each model can be had and holds its series. It changes no result."""
    input:
        study.marker("asked"),
    output:
        touch(study.marker("checked")),
    log:
        OUT / ".jobs/check_device.log",
    retries: 0
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        job=study.preparing("check_device"),
    shell:
        RUN


rule fetch_weights:
    """One model's files, so that the jobs that run it need no network."""
    input:
        study.marker("asked"),
        study.checked,
    output:
        touch(study.marker("fetched/{model}")),
    log:
        OUT / ".jobs/fetch_weights/{model}.log",
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        job=study.preparing("fetch_weights"),
    shell:
        RUN


rule start:
    """Says what is stale, writes manifest.json, and takes each stale file from under its plain name."""
    input:
        study.marker("asked"),
        study.checked,
    output:
        touch(study.marker("started")),
    log:
        OUT / ".jobs/start.log",
    retries: 0
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        job=study.preparing("start"),
    shell:
        RUN


rule refuse_unkept:
    """Stops the run at a file of the results that is stale, misspelled, or made by no rule."""
    input:
        study.refuse,
    output:
        "{file}",
    wildcard_constraints:
        file=study.doubtful(),
