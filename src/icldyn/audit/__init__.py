"""The commands that read a results folder's records: ``why``, ``audit``, ``tidy`` and ``keep``.

``icldyn.store`` defines the terms that are used here, such as record, manifest, key, plain name and stale.
"""
