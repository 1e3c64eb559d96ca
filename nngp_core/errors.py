"""The exception for a caller's mistake."""


class InputError(ValueError):
    """An argument, setting or file is invalid, or asks for more than can be computed.

    The message names the cause and the remedy, and is shown to users. Any other exception is a
    bug: it is logged, and its message is not shown.
    """
