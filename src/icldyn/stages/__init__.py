"""One module per stage, which declares it as ``STAGE``. See ``shared.stage``."""
