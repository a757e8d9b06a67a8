"""The errors that reclens explains to its user."""


class ReclensError(Exception):
    """A problem that the user can act on. Commands and pages show its message, no traceback."""


class InputError(ReclensError):
    """A file, flag or request is wrong. The message names which, and the fix."""


class ModelError(ReclensError):
    """A model failed, crashed, hung or cannot do what was asked of it."""
