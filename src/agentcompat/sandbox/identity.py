"""The user and host name inside a sandbox. Some programs fail if they cannot look these up."""

from collections.abc import Iterable
from pathlib import Path

from agentcompat.sandbox.command import Command
from agentcompat.sandbox.proxy import Proxy

USER = "agent"
HOSTNAME = "sandbox"
HOME = "/tmp"  # unless the command names one


def variables(shell: str, path: str) -> dict[str, str]:
    terminal = {"LANG": "C.UTF-8", "TERM": "xterm"}  # line editors do nothing on a "dumb" one
    return {"HOME": HOME, "USER": USER, "LOGNAME": USER, "SHELL": shell, "PATH": path, **terminal}


def files(
    command: Command,
    ids: tuple[int, int],
    shell: str,
    proxy: Proxy | None,
    other_users: Iterable[str] = ("root:x:0:0::/root:/bin/sh", "nobody:x:65534:65534::/:/bin/false"),
    other_groups: Iterable[str] = ("root:x:0:", "nogroup:x:65534:"),
) -> dict[str, str]:
    """The text of /etc/passwd, /etc/group and /etc/hosts inside the sandbox."""
    user, group = ids
    hosts = [f"127.0.0.1 localhost {HOSTNAME}", "::1 ip6-localhost"]
    if proxy:
        hosts += [f"{address} {name}" for name, address in proxy.routes.addresses.items()]
    if command.network == "open":
        hosts.append(Path("/etc/hosts").read_text(errors="replace"))
    home = command.env.get("HOME", HOME)
    lines = {
        "/etc/passwd": [f"{USER}:x:{user}:{group}::{home}:{shell}", *other_users],
        "/etc/group": [f"{USER}:x:{group}:", *other_groups],
        "/etc/hosts": hosts,
    }
    return {path: "\n".join(text) + "\n" for path, text in lines.items()}
