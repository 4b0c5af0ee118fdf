"""The results folder: file formats, atomic writes, hashes, records and the cache.

This package and ``icldyn.audit`` share these terms. docs/architecture.md shows how the parts fit together, and
docs/glossary.md has the terms of the experiments, such as a state's *code* and a system's *law*.

workflow run
    One call of Snakemake. A bare *run* is one model on one series, except in a record's field ``run``.
study
    All that a configuration asks for: the class ``Study``.
stage
    One kind of work, such as ``simulate`` or ``extract``. Each stage has one script in workflow/scripts/.
result
    The file, or the few files, that a stage makes for one seed. A result is known by the path of its first file.
settings
    All that decides a result, apart from the code and the input files.
facts
    What a stage finds out as it runs, such as the dtype that a model was given.
key
    A hash of a result's stage, settings, code and inputs. The cache holds each result under its key.
plain name
    A result's readable path in the results folder, such as ``series/ou-seed0.h5``. It is a hard link to the cache.
record
    A JSON file that says how one result was made: its settings, code, inputs, facts, machine and time.
manifest
    A JSON file that lists the results that the latest workflow run's configuration names, with hashes of their
    settings and of the code.
stale
    A result is stale if its record disagrees with the manifest, or with the records of its inputs.
model work
    The costly results: those that a language model computes (*extractions*), and trainings of ODE solvers.
checkpoint
    A language model's weights at one revision or, in a training, the saved state from which the training can resume.
signature
    A file's inode, size, mtime and ctime. Any write changes it, so it shows an edit without the cost of a hash.
deep audit
    ``icldyn audit --deep``, which repeats some of the work and compares the outcome with the stored results.
the authors
    Those of the *first paper*, Liu et al., arXiv 2402.00795. They published the LLaMA-2 outputs behind that paper.
"""
