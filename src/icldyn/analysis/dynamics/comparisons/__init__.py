"""Figures and tables for any experiment: models, prompts, parameters and forecasters side by side.

These fields of a run recur. ``icldyn.store.runs.Run`` describes the others, and docs/glossary.md the terms.

- ``origin`` names the authors' file that the series comes from. It is empty for a series that was simulated here.
- ``view`` is "joint" if the model reads a state's variables in one prompt, and "alone" if it reads each in its own.
- ``sweep`` names the model's sweep of checkpoints, whereas ``swept`` names the system's parameter that is swept.
- ``variant`` marks a run whose prompt format or digits are not the first configured, or whose scaling is "past".
- ``headline_loss`` is the Bhattacharyya distance or, on a system with no noise, the absolute error of the mean.
"""
