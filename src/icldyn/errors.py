"""The exception for bad input, and a type that marks other text for the user."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause, so it is shown without a traceback."""


# The type of a parameter that is only ever shown to a user. The code hash in a result's cache key leaves out the text
# that the function's own module passes to such a parameter, so rewording that text makes no result stale.
Wording = str
