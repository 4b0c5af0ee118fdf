"""What a configuration asks for: its runs, the settings of each stage, its targets, and estimates of their cost.

Start at ``study.Study``, which the Snakefile builds and the rules ask for their files and settings. ``start`` and
``summary`` are what a workflow run does before its first job and after its last.
"""
