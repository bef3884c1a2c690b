"""Keep mise's shims working under a fresh home, where they would silently run the system's programs."""

import json
import os
import subprocess
from pathlib import Path

from agentcompat.common.digest import digest
from agentcompat.common.errors import InfraError
from agentcompat.common.files import cache_folder, write_atomically
from agentcompat.common.text import inert


def global_config(mise: Path) -> Path:
    """A config file with only the user's default versions. Their own may also hold secrets, under [env]."""
    import rtoml

    # Asked in the home, because outside the sandbox mise must not evaluate a repository's config.
    listing = subprocess.run(
        [mise, "ls", "--current", "--json"],
        cwd=Path.home(),
        env={**os.environ, "MISE_OFFLINE": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if listing.returncode:
        raise InfraError(
            "sandbox",
            "mise's shims are on PATH, but `mise ls --current` fails in your home folder; "
            f"fix that first. It said: {inert(listing.stderr.strip()[:500])}",
        )
    versions = {
        tool: [each["version"] for each in found] for tool, found in json.loads(listing.stdout).items()
    }
    path = cache_folder() / "mise" / f"{digest(versions)[:16]}.toml"
    if not path.exists():
        write_atomically(path, rtoml.dumps({"tools": versions}).encode())
    return path
