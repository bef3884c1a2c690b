"""Pull an image, and find its digest, programs and libraries."""

import contextlib
import json
from dataclasses import dataclass

from agentcompat.common.errors import InfraError
from agentcompat.common.text import inert
from agentcompat.sandbox.containers.engine import AttachedContainer, Engine

PULL_SECONDS = 3600

_SURVEY = """\
echo surveying
echo "path $PATH"
IFS=:
for folder in $PATH; do printf 'program %s\\n' "$folder"/*; done
printf 'library %s\\n' /lib*/*.so* /usr/lib*/*.so* /lib/*-linux-*/*.so* /usr/lib/*-linux-*/*.so*
for file in passwd group; do
    while read -r line; do echo "$file $line"; done <"/etc/$file"
done
for file in /etc/ssl/certs/ca-certificates.crt /etc/ssl/cert.pem /etc/pki/tls/certs/ca-bundle.crt; do
    [ ! -s "$file" ] || echo "has certificates"
done
[ ! -x /bin/bash ] || echo "has bash"
! perl -MIO::Select -MIO::Socket::IP -e 1 2>/dev/null || echo "has perl"
"""


@dataclass(frozen=True, kw_only=True)
class Image:
    name: str
    id: str
    """Containers are started by this id, so that a tag which moves during a run changes nothing."""
    digest: str
    path: str
    shell: str
    programs: frozenset[str]
    libraries: frozenset[str]
    passwd: tuple[str, ...]
    groups: tuple[str, ...]
    has_certificates: bool
    has_perl: bool


def load_image(engine: Engine, name: str) -> Image:
    """Inspect an image, pulling it first if need be."""
    if (found := engine.call("image", "inspect", "--", name)).returncode:
        if (pulled := engine.call("pull", "--quiet", "--", name, timeout=PULL_SECONDS)).returncode:
            raise InfraError(
                "sandbox",
                f"The image {name!r} is not on this machine, and could not be pulled: "
                f"{inert(pulled.stderr.strip()[-1000:])}\nCheck the name, and log in to its registry.",
            )
        found = engine.call("image", "inspect", "--", name)
    details = json.loads(found.stdout)[0]
    facts = _survey(engine, details["Id"])
    return Image(
        name=name,
        id=details["Id"],
        digest=min(details.get("RepoDigests") or [f"sha256:{details['Id'].removeprefix('sha256:')}"]),
        path=facts["path"][0],
        shell="/bin/bash" if "bash" in facts["has"] else "/bin/sh",
        programs=frozenset(path.rpartition("/")[2] for path in facts["program"]),
        libraries=frozenset(path.rpartition("/")[2] for path in facts["library"]),
        passwd=tuple(facts["passwd"]),
        groups=tuple(facts["group"]),
        has_certificates="certificates" in facts["has"],
        has_perl="perl" in facts["has"],
    )


def _survey(engine: Engine, image_id: str) -> dict[str, list[str]]:
    facts: dict[str, list[str]] = {
        kind: [] for kind in ("path", "program", "library", "passwd", "group", "has")
    }
    with contextlib.ExitStack() as stack:
        container = AttachedContainer(
            engine, ["--network=none", "--entrypoint=/bin/sh", image_id, "-c", _SURVEY], stack
        )
        with container.stdout:
            container.greeting()
            for line in container.stdout.read().decode(errors="replace").splitlines():
                kind, _, fact = line.partition(" ")
                facts.get(kind, []).append(fact)
    return facts
