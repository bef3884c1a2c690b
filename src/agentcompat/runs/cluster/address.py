"""Whoever can reach a Dask scheduler can run code on its workers and read what we send them."""

from urllib.parse import urlsplit

from agentcompat.common.errors import ConfigError
from agentcompat.common.machine import is_loopback

TLS_SETTINGS = (
    "set DASK_DISTRIBUTED__COMM__TLS__CA_FILE, DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and "
    "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY"
)


def checked_address(written: str) -> str:
    """The scheduler's full address. Raises unless it is encrypted or on this machine."""
    address = written if "://" in written else f"tcp://{written}"
    try:
        parts = urlsplit(address)
        sound = parts.scheme in ("tcp", "tls") and parts.hostname and parts.port and "@" not in parts.netloc
    except ValueError:
        sound = False
    if not sound or parts.path.strip("/") or parts.query or parts.fragment:
        raise ConfigError(
            "--scheduler takes an address such as tls://dask.example:8786 or tcp://127.0.0.1:8786"
        )
    if parts.scheme != "tls" and not is_loopback(parts.hostname or ""):
        raise ConfigError(
            f"{address} is beyond loopback, where TLS is required: start the cluster with certificates, "
            f"use tls://{parts.netloc}, and {TLS_SETTINGS}"
        )
    return f"{parts.scheme}://{parts.netloc}"
