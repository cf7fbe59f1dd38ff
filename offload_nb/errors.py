"""The errors that offload_nb raises on purpose."""

import numbers


class OffloadError(Exception):
    """Base of all our errors. The message names the cause and the remedy."""


class OptionError(OffloadError, ValueError):
    """An argument or flag has a value that cannot be used."""


class CheckError(OffloadError):
    """A run's check came out false, so its time says nothing about a right answer."""


class FileError(OffloadError):
    """A file cannot be read or written."""


def require_count(name: str, value: object, *, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise OptionError(f"{name} must be a whole number of {least} or more, not {value!r}.")


def describe_error(error: BaseException) -> str:
    """An exception as text, for an `error` column or a view."""
    name = type(error).__name__
    return f"{name}: {error}" if str(error) else name
