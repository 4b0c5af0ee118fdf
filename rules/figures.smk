# The figures, the tables and the report.
#
# The param `evidence` lists the runs or solvers that a figure or table shows, with the paths of their files.


rule draw:
    """Build one figure's table, in which each row names its sources, and draw the PNG and PDF from that table."""
    input:
        stamp=RUN.stamp,
        arrays=lambda w: in_results(figure_of(w).inputs),
    output:
        table=OUT / "figures/{figure}.csv",
        pdf=OUT / "figures/{figure}.pdf",
        png=report(
            OUT / "figures/{figure}.png",
            caption="../workflow/report/figure.rst",
            category=lambda w: figure_of(w).product.study,
            labels={"figure": "{figure}"},
        ),
    log:
        LOGS / "draw/{figure}.log",
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=lambda w: figure_of(w).settings,
        evidence=lambda w: figure_of(w).evidence,
        code=lambda w: RUN.code("figure", *figure_of(w).modules),
        caption=caption,
    script:
        "../workflow/scripts/figure.py"


rule tabulate:
    """Build one table of results, such as fits.csv or claims/ode.csv."""
    input:
        stamp=RUN.stamp,
        arrays=lambda w: in_results(products.tables[w.table].inputs),
    output:
        table=OUT / "{table}.csv",
    log:
        LOGS / "tabulate/{table}.log",
    wildcard_constraints:
        table=one_of(stem for stem, table in products.tables.items() if not table.is_figure),
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=lambda w: products.tables[w.table].settings,
        evidence=lambda w: products.tables[w.table].evidence,
        code=lambda w: RUN.code("tabulate", *products.tables[w.table].modules),
    script:
        "../workflow/scripts/tabulate.py"


rule write_report:
    """Write the HTML report, and the LaTeX macros and tables for a manuscript."""
    input:
        stamp=RUN.stamp,
        tables=in_results(table.outputs[0] for table in products.in_report),  # the CSV comes first
        pictures=in_results(path for table in products.in_report for path in table.outputs[1:]),
    output:
        page=OUT / "report/index.html",
        rows=in_results(products.report_rows()),
        manuscript=in_results(products.manuscript()),
    log:
        LOGS / "write_report.log",
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=products.report(),
        code=RUN.code("report"),
        records=RUN.version(),  # the report quotes the records, which can change while the tables stay the same
    script:
        "../workflow/scripts/report.py"


rule write_manifest:
    """Update manifest.json after a change of settings or code, even if no other job has to run."""
    input:
        stamp=RUN.stamp,
    output:
        temp(touch(RUN.manifest_written)),
    log:
        LOGS / "write_manifest.log",
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        code=RUN.code("write_manifest"),
    script:
        "../workflow/scripts/write_manifest.py"
