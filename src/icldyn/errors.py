"""The one exception that users are meant to read, and the type of what else they read."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause, so it is shown without a traceback."""


Wording = str  # the type of a parameter that is only ever shown to a user, so that no key covers what is passed
