"""Who and where a command is. Programs look up their user and `localhost`, and some fail without them."""

from collections.abc import Mapping

USER = "agent"
HOSTNAME = "sandbox"
VARIABLES = {"USER": USER, "LOGNAME": USER}


def passwd(user: int, group: int, home: str) -> str:
    return (
        f"{USER}:x:{user}:{group}::{home}:/bin/sh\n"
        "root:x:0:0::/root:/bin/sh\n"
        "nobody:x:65534:65534::/nonexistent:/bin/false\n"
    )


def groups(group: int) -> str:
    return f"{USER}:x:{group}:\nroot:x:0:\nnogroup:x:65534:\n"


def hosts(addresses: Mapping[str, str]) -> str:
    lines = [f"127.0.0.1 localhost {HOSTNAME}", "::1 ip6-localhost"]
    return "\n".join([*lines, *(f"{address} {name}" for name, address in addresses.items())]) + "\n"
