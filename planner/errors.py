"""What can go wrong with a network or a query. Each message names the cause and the remedy."""


class PlannerError(Exception):
    """A fault in the caller's input, with a code that is stable across releases."""

    code = "invalid_request"


class InvalidInputError(PlannerError):
    """A field, edge or file is malformed."""


class UnknownNodeError(PlannerError):
    """A query names a node that the network lacks."""

    code = "unknown_node"


class OffNetworkError(PlannerError):
    """No road lies near enough to a point."""

    code = "off_network"


class NoRouteError(PlannerError):
    """The destination cannot be reached from the origin."""

    code = "no_route"


class TooLargeError(PlannerError):
    """The input is past a stated limit."""

    code = "too_large"


class DownloadError(PlannerError):
    """The map service failed or did not answer in time."""

    code = "download_failed"


class CancelledError(PlannerError):
    """Nobody waits for the answer any more."""
