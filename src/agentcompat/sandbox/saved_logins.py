"""Installers' settings that hold a login, among the system's and the toolchains' files."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_SYSTEM_SETTINGS = (
    *("pip.conf", "xdg/pip/pip.conf", "uv/uv.toml", "conda/.condarc", "conda/condarc"),
    *("npmrc", "gemrc", "maven/settings.xml", "gitconfig", "netrc", "environment", "profile.d/*"),
    *("apt/auth.conf", "apt/auth.conf.d/*", "apt/apt.conf", "apt/apt.conf.d/*"),
    *("apt/sources.list", "apt/sources.list.d/*", "yum.repos.d/*", "dnf/dnf.conf"),
)
_TOOLCHAIN_SETTINGS = ("pip.conf", "etc/gitconfig", "conf/settings.xml")
_COMMENT = re.compile(rb"<!--.*?-->|^\s*(#|;|//\s)[^\n]*", re.DOTALL | re.MULTILINE)
_LOGIN = re.compile(
    rb"://[^/\s]+@|(password|token|secret|_auth|_key|authorization)\s*[=:>]\s*\S|\bpassword \S", re.IGNORECASE
)


def saved_logins(toolchains: Iterable[str]) -> list[Path]:
    own = (f"{folder}/{name}" for folder in toolchains for name in _TOOLCHAIN_SETTINGS)
    return [*_in_system(), *_holding_a_login(map(Path, filter(os.path.isfile, own)))]


@cache
def _in_system() -> tuple[Path, ...]:
    folders = (Path("/etc"), Path("/usr/etc"), Path("/usr/local/etc"))
    return tuple(
        _holding_a_login(file for each in folders for name in _SYSTEM_SETTINGS for file in each.glob(name))
    )


def _holding_a_login(files: Iterable[Path]) -> Iterator[Path]:
    for file in files:
        with suppress(OSError):
            if _LOGIN.search(_COMMENT.sub(b"", file.read_bytes())):
                yield file
