"""What the sandboxes that run on the host's own system share."""

import contextlib
import logging
import os
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from agentcompat.config.starter import SHIPPED_IMAGES
from agentcompat.sandbox.command import Command
from agentcompat.sandbox.supervisor import chunks


def helper_argv(name: str) -> list[str]:
    return [sys.executable, "-I", "-S", str(Path(__file__).with_name("helpers") / f"{name}.py")]


def host_path() -> str:
    return os.environ.get("PATH", os.defpath)


def shell() -> str:
    """Some agents run their model's commands, which are written for bash, in the user's shell."""
    return "/bin/bash" if Path("/bin/bash").exists() else "/bin/sh"


def services_pipe(command: Command, ours: contextlib.ExitStack) -> tuple[list[int], str, Iterable[bytes]]:
    """The descriptors for the launcher to inherit, their path inside, and what arrives.

    Close `ours` once the launcher has started.
    """
    if not command.services:
        return [], "", ()
    reading, writing = os.pipe()
    ours.callback(os.close, writing)
    return [writing], f"/dev/fd/{writing}", chunks(os.fdopen(reading, "rb"))


@cache
def note_unused_image(image: str, sandbox: str) -> None:
    """Warn once. It is no error, since one contract may serve a Mac and a Linux runner."""
    if image in SHIPPED_IMAGES:  # the user did not choose it
        return
    logging.getLogger("agentcompat").warning(
        "Note: `image: %s` is not used, because the sandbox is %s. To use it, pass --sandbox container.",
        image,
        sandbox,
    )
