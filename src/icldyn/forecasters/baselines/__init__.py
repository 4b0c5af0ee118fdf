"""The built-in forecasters. Every ``Baseline`` that a module here defines is in the registry."""
