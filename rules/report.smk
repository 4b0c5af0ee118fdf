planned = study.jobs("write_report")


rule write_report:
    """The HTML report, and the macros and tables for a manuscript."""
    input:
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
        config=study.config("preset", "figures"),
        orders=planned.orders,
    script:
        "../workflow/scripts/write_report.py"
