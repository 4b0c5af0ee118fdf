for batch in study.batches("report"):

    rule write_report:
        """The HTML report, and the macros and tables for a manuscript."""
        input:
            ancient(study.above([batch])),
        output:
            marker=study.path(batch.marker),
            page=study.path(batch.tasks[0].path),
        log:
            study.path(".jobs/report/report.log"),
        localrule: True
        conda:
            "../envs/icldyn.yaml"
        params:
            job=study.command,
        shell:
            "{params.job} --log {log:q} {output.marker:q}"
