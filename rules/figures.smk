# A job per figure builds its table, and draws from that alone.
for batch in study.batches("figure"):

    rule:
        name:
            f"draw_{batch.name}"
        input:
            ancient(study.above([batch])),
        output:
            marker=study.path(batch.marker),
            table=study.path(f"figures/{batch.name}.csv"),
            pdf=study.path(f"figures/{batch.name}.pdf"),
            png=report(
                study.path(f"figures/{batch.name}.png"),
                caption="../workflow/report/figure.rst",
                category=study.caption(batch)["study"],
                labels={"figure": batch.name},
            ),
        log:
            study.path(f".jobs/figure/{batch.name}.log"),
        localrule: True
        conda:
            "../envs/icldyn.yaml"
        params:
            job=study.command,
            caption=study.caption(batch),
        shell:
            "{params.job} --log {log:q} {output.marker:q}"


for batch in study.batches("tabulate"):

    rule:
        name:
            f"tabulate_{batch.name}"
        input:
            ancient(study.above([batch])),
        output:
            marker=study.path(batch.marker),
            table=study.path(batch.tasks[0].path),
        log:
            study.path(f".jobs/tabulate/{batch.name}.log"),
        localrule: True
        conda:
            "../envs/icldyn.yaml"
        params:
            job=study.command,
        shell:
            "{params.job} --log {log:q} {output.marker:q}"
