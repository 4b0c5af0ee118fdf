"""Read a user's own series from a file, and predict and score it although its true distribution is unknown.

A *state* is one row of the series. A ``Scale`` maps values onto the *scaled axis*, which runs from 0 to 10. There a
value is cut to so many ``digits``, which gives its *code*: 8.47 has the two-digit code 84. A *prompt* is a sequence of
codes. A *predictor* is the language model, or a *forecaster* that is compared with it.

A silent misread is the worst fault here. Where a file could mean two things, the reader refuses it, and the message
names the option that settles the matter. ``column.read_column`` takes a file through these steps:

1. File to lines: ``files``, with ``sheets`` for Excel and Parquet, and ``logs`` for a simulation's output. A file of
   arrays goes through ``array_files`` instead, which gives rows at once.
2. Lines to rows of cells: ``separators`` and ``cells``.
3. Rows to a ``grid.Grid``, which is the table without its titles and footnotes: ``layout``, with ``row_pattern`` and
   ``headers``. ``wide_tables`` transposes a table whose time runs across its columns.
4. The rows and columns of one series: ``selection``, with ``several_series``.
5. The rows' times: ``time_search``, with ``time_parts``, ``dates`` and ``date_text``. They make the types in ``times``,
   by which ``order`` puts the oldest row first.
6. Cells to numbers: ``values``, with ``numbers`` and ``far_values``.

``trajectories.read_trajectories`` shares steps 1, 2, 3 and 6. It reads the example solutions of ``icldyn solve``, with
``example_table`` and ``resampling``.

Once a series is read, ``stretches`` cuts it into prompts, and ``gaps`` says what its missing values rule out. ``paths``
and ``forecaster_paths`` draw paths past its end, which ``future`` labels with the help of ``calendars``. ``scores``
scores the predictions of one column, and ``scoring`` collects those scores for every predictor.

``past_scaling`` is not for a user's series: it applies ``stretches`` to a simulated one.
"""
