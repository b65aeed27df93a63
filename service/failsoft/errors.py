"""The error for mistakes that a person can fix. Importing it costs nothing."""


class InputError(Exception):
    """A file, option or environment is wrong. The message names the cause and stands alone."""
