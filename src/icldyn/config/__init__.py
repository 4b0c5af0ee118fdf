"""The workflow's settings: their schema, and loading them.

``load.load_config`` merges the defaults, a preset and the user's overrides, and returns a ``schema.Config``. The
sections of that class are defined in the other modules. ``docs/configuration.md`` explains each key.

Paths such as ``config/defaults.yaml`` start at the repository's root, and not in this package. *The authors* are those
of the paper that the first study reproduces. ``docs/glossary.md`` defines the other terms.
"""
