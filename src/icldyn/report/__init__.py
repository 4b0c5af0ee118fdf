"""The HTML report, and the LaTeX macros and tables for a manuscript."""
