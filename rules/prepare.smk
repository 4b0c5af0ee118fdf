# These are due in every run, since their input `asked` is new each time. But they are in the DAG only if a job waits
# for them, by `planned.start`: a stale job for start, and one that runs a pretrained model for its weights too.
MARKED = f"{RUN} && date +%s%N > {{output:q}}"  # never the same twice, or Snakemake would go by its checksum


rule check_device:
    """That the device works, and that each model can be had and holds its series. It changes no result."""
    input:
        study.marker("asked"),
    output:
        study.marker("checked"),
    log:
        OUT / ".jobs/check_device.log",
    retries: 0
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        job=study.preparing("check_device"),
    shell:
        MARKED


rule fetch_weights:
    """One model's files, so that the jobs that run it need no network."""
    input:
        study.marker("asked"),
        study.checked,
    output:
        study.marker("fetched/{model}"),
    log:
        OUT / ".jobs/fetch_weights/{model}.log",
    priority: 10**9  # the long jobs wait for it
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        job=study.preparing("fetch_weights"),
    shell:
        MARKED


rule start:
    """Says what is stale, writes manifest.json, and takes each stale file from under its plain name."""
    input:
        study.marker("asked"),
        study.checked,
    output:
        study.marker("started"),
    log:
        OUT / ".jobs/start.log",
    retries: 0
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        job=study.preparing("start"),
    shell:
        MARKED


rule refuse_unkept:
    """Stops the run at a file of the results that is stale, misspelled, or made by no rule."""
    input:
        study.refuse,
    output:
        "{file}",
    wildcard_constraints:
        file=study.doubtful(),
