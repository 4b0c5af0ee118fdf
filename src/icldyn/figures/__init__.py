"""Drawing figures with Matplotlib. Each picture is drawn from the text of its own table.

Start with ``draw``. A *series* here is a set of marks with one name and one style, and need not be a time series.
The keys of a panel and of a series' style are the fields of ``PanelLayout`` and ``Style`` in ``icldyn.analysis.table``.
"""
