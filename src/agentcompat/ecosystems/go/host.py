"""The Go of a machine, its downloaded modules and its proxies."""

import os
from collections.abc import Mapping
from pathlib import Path

from agentcompat.ecosystems.host import Host, MirrorSettings, SavedSetting

_SAVED = SavedSetting("GOPROXY", "GOPROXY", (".config/go/env", "Library/Application Support/go/env"))


class GoHost(Host):
    tool = "go"
    version_command = "go version"
    programs = ("go",)

    borrowed = ("vendor",)

    def downloads(self) -> Mapping[str, Path]:
        gopath = Path(os.environ.get("GOPATH", "").partition(":")[0] or Path.home() / "go")
        return {"go/pkg/mod": Path(os.environ.get("GOMODCACHE") or gopath / "pkg/mod")}

    installers = {"go": MirrorSettings(("GOPROXY",), "GO(PRIVATE|NOPROXY|SUMDB|NOSUMDB|INSECURE)", (_SAVED,))}


HOST = GoHost()
