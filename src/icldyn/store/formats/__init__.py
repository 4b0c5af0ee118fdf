"""Reading and writing the files that pass between stages. docs/formats.md describes each format and its versions."""
