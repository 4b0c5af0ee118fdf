"""The one exception that users are meant to read."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause, so it is shown without a traceback."""
