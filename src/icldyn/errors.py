"""The exception for bad input, and a type that marks other text for the user."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause, so it is shown without a traceback."""


# The type of a parameter whose text is only ever shown to a user. A result's cache key has a hash of the code that made
# the result. That hash leaves out the text passed to such a parameter, in calls from the module that defines the
# function. So rewording that text makes no result stale.
Wording = str
