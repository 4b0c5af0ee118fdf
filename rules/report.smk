for planned in study.rules("write_report"):

    rule:
        """The HTML report, and the macros and tables for a manuscript."""
        name:
            planned.name
        input:
            planned.start,
            tables=planned.reads("{table}.csv"),
            pictures=planned.reads("figures/{figure}.png"),
        output:
            page=OUT / "report/index.html",
            rows=planned.writes("report/data/{table}.js"),
            manuscript=planned.writes("manuscript/{table}.tex"),
        log:
            OUT / ".jobs/write_report.log",
        localrule: True
        conda:
            "../envs/icldyn.yaml"
        params:
            job=planned.command,
        shell:
            RUN
