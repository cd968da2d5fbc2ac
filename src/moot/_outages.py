"""Telling an outage from other errors, for clients whose packages need not be installed."""

_NO_CONNECTION = {
    "ConnectionError",
    "APIConnectionError",
    "ClientConnectionError",
    "NetworkError",
    "RemoteProtocolError",
    "Timeout",
    "TimeoutException",
}
"""Base classes of Python, the model providers' clients, aiohttp, httpx and requests."""


def is_outage(error: BaseException) -> bool:
    """Say whether a client's own error is a lost connection, a rate limit or a server's fault."""
    status = getattr(getattr(error, "response", None), "status_code", None)
    status = getattr(error, "status_code", getattr(error, "status", status))
    if isinstance(status, int):
        out_of_credit = getattr(error, "code", None) == "insufficient_quota"
        return status in (408, 429, 500, 502, 503, 504, 529) and not out_of_credit
    return any(kind.__name__ in _NO_CONNECTION for kind in type(error).__mro__)
