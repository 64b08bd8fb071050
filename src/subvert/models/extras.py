"""The error for an optional library or program."""

from subvert.errors import InputError


class NotInstalled(InputError):
    """It is missing here, or too old. A job's conda environment may have it all the same."""
