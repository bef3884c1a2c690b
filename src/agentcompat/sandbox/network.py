"""What an allowlist means: who may be reached, at which addresses inside, and with which variables."""

import ipaddress
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from agentcompat.common.errors import ConfigError
from agentcompat.sandbox.command import Allowlist

CERTIFICATE_VARIABLES = (
    "AWS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
)
PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
USUAL_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


class Endpoint(NamedTuple):
    host: str
    port: int

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


PROXY = Endpoint("127.0.0.1", 61999)  # above the ports that the kernel hands out


def certificate_variables() -> dict[str, str]:
    """The host's own certificate authorities, as behind a company's proxy."""
    values = {name: os.environ.get(name, "") for name in CERTIFICATE_VARIABLES}
    return {
        name: value for name, value in values.items() if Path(value).is_absolute() and Path(value).exists()
    }


def host_proxy_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.upper() in PROXY_VARIABLES}


def plain_host(name: str) -> str:
    return name.lower().removesuffix(".")


@dataclass(frozen=True)
class Routes:
    allowed: frozenset[tuple[str, int | None]]
    """A name or `*.name`, and its port, or None for any."""
    direct: dict[Endpoint, Endpoint]
    """For programs that ignore proxy variables: an address inside, and the place that it stands for."""
    unencrypted: frozenset[Endpoint]
    """Those named by an http:// URL, which the host would reach by HTTP_PROXY and not HTTPS_PROXY."""
    public: bool
    for_setup: bool

    def allows(self, place: Endpoint) -> bool:
        return any(
            port in (None, place.port)
            and (place.host.endswith(name[1:]) if name.startswith("*.") else place.host == name)
            for name, port in self.allowed
        )

    @property
    def listeners(self) -> list[Endpoint]:
        return [PROXY, *self.direct]

    @property
    def addresses(self) -> dict[str, str]:
        """The entries for /etc/hosts."""
        return {
            outside.host: inside.host
            for inside, outside in self.direct.items()
            if outside.host != "localhost" and not _address(outside.host)
        }

    @property
    def variables(self) -> dict[str, str]:
        # The private loopback is reached without the proxy, unless all of the host's was allowed.
        private = ",".join(name for name in LOOPBACK_NAMES if (name, None) not in self.allowed)
        url = f"http://{PROXY.host}:{PROXY.port}"
        upper = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": private}
        usual = upper | {name.lower(): value for name, value in upper.items()}
        if not self.for_setup:
            return usual
        # Hosts that are not named have no direct route, so each installer must be told in its own way.
        java = [
            f"-D{scheme}.proxyHost={PROXY.host} -D{scheme}.proxyPort={PROXY.port}"
            for scheme in ("http", "https")
        ]
        return usual | {
            "JAVA_TOOL_OPTIONS": " ".join([*java, "-Daether.connector.http.useSystemProperties=true"]),
            "NODE_USE_ENV_PROXY": "1",
            "YARN_HTTP_PROXY": url,
            "YARN_HTTPS_PROXY": url,
        }


def plan_routes(allowlist: Allowlist) -> Routes:
    allowed = [host_and_port(written) for written in (*allowlist.hosts, *allowlist.urls)]
    names = sorted({name for name, _ in allowed})
    direct = {}
    for name, port in allowed:
        if address := _address_inside(name, names.index(name)):
            for each in [port] if port else [80, 443]:
                direct[Endpoint(address, each)] = Endpoint(name, each)
    plain = [host_and_port(url) for url in allowlist.urls if url.lower().startswith("http:")]
    unencrypted = frozenset(Endpoint(name, port or 80) for name, port in plain)
    return Routes(frozenset(allowed), direct, unencrypted, allowlist.public, allowlist.for_setup)


def host_and_port(written: str) -> tuple[str, int | None]:
    try:
        parts = urlsplit(written if "://" in written else f"//{written}")
        name = plain_host((parts.hostname or "").encode("idna").decode())
        if name and not any(character.isspace() for character in name) and "*" not in name.removeprefix("*."):
            return name, parts.port or USUAL_PORTS.get(parts.scheme)
    except ValueError:
        pass
    raise ConfigError(f"{written!r} names no host; write name, *.name or name:port, or a URL for `base_url`.")


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _address_inside(name: str, number: int) -> str | None:
    address = _address(name)
    if name == "localhost" or (address and address.is_unspecified):
        return "127.0.0.1"
    if address:
        return name if address.version == 4 or address.is_loopback else None
    return None if name.startswith("*.") else str(ipaddress.ip_address("127.77.0.1") + number)
