"""The commands that read a results folder's records: ``why``, ``audit``, ``tidy`` and ``keep``.

``icldyn.store`` defines the terms that are used here, such as record, manifest, key, plain name and stale.
These terms are used too:

configured, requested
    A result is configured if the latest workflow run's configuration names it. It is requested if that workflow run
    was also asked to make it.
plain table
    A CSV table that is not the table of a figure, such as ``fits.csv``.
earlier release
    A release of icldyn that wrote its records in an older format. ``icldyn.store.earlier`` reads those.
"""
