"""What a configuration asks for: its runs, the settings of each stage, its targets, and estimates of their cost.

Start at ``study.Study``, which the Snakefile builds and the rules ask for their files and settings. ``start`` and
``summary`` are what a workflow run does before its first job and after its last.

In the *first study* (``dynamics``), a pretrained language model predicts time series. In the *second study* (``ode``),
a GPT-2 is trained to solve ODEs. Each reproduces a paper, and *the authors* are those of the first paper.

A *run* is one model on one series; ``store.runs.Run`` explains its fields. A *stage* is one kind of work, with one
script. A stage's *settings* are that script's keyword arguments, and are part of its results' cache keys. Among them,
``reading`` says how the input is read: for a model, the prompt format, the digits and so on. ``docs/glossary.md``
defines the other terms.
"""
