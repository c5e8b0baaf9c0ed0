class Error(Exception):
    """Its message names the cause and the remedy."""


class Unavailable(Error):
    """No daemon answers."""


class NotFound(Error):
    """There is no such job, or it is another user's."""


class PermissionDenied(Error):
    """This user may not have that."""
