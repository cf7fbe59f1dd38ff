"""The errors that offload_nb raises on purpose."""


class OffloadError(Exception):
    """Base of all our errors. The message names the cause and the remedy."""


class OptionError(OffloadError, ValueError):
    """An argument or flag has a value that cannot be used."""


class CheckError(OffloadError):
    """A run's check came out false, so its time says nothing about a right answer."""


class FileError(OffloadError):
    """A file cannot be read or written."""
