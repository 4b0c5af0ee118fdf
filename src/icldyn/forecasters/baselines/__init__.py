"""The built-in forecasters. Every ``Baseline`` that a module here defines is found by ``registry.baselines``.

A result's record names its baseline's module and class, so renaming either makes stored results stale.
"""
