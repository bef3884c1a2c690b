"""Choose a Go that is new enough for a module, and download what the module needs."""

import re
from collections.abc import Sequence

from agentcompat.ecosystems.install_plan import DOWNLOADS, InstallPlan, InstallRequest, linking, plain_steps
from agentcompat.ecosystems.project import Folder
from agentcompat.ecosystems.toolchain import ANY_VERSION, Language, WantedVersion, dotted, version_in

GO = Language(
    title="Go",
    program="go",
    question=("env", "GOVERSION", "GOROOT"),
    series=2,
    managers_names=("go", "golang"),
    places=(("HOME", "sdk/go*/bin"), ("RUNNER_TOOL_CACHE", "go/*/*/bin")),
)
_FETCHES_TOOLCHAINS = (1, 21)
_TOOLS = "~/.tools/go"
_NOT_OUR_OWN = "{{if or .Standard (and .Module .Module.Version (not .Module.Replace))}}{{.ImportPath}}{{end}}"
# Compiling ahead only saves time, so it may fail. `go list` gets a throwaway cache, since it records what this
# commit's files hold.
_COMPILING_DEPENDENCIES = (
    f"GOCACHE=~/{DOWNLOADS}/go go list -e -deps -test -f '{_NOT_OUR_OWN}' ./..."
    " | grep -v ' ' | xargs -r go build || true"
)


def wanted_version(folder: Folder) -> WantedVersion:
    if stated := re.search(r"(?m)^go\s+(\d\S*)", folder.text("go.mod")):
        least = version_in(stated[1])
        return WantedVersion(f">={stated[1]}", (folder / "go.mod").path, lambda found: (*found, 0) >= least)
    return ANY_VERSION


def plan(request: InstallRequest, inputs: Sequence[str]) -> InstallPlan | None:
    if "go.mod" not in request.folder:
        return None
    version = request.install.version
    wanted = GO.pinned(version, "`install`") if version else wanted_version(request.folder)
    toolchain = GO.choose(wanted) if request.on_host else None
    if request.on_host and not toolchain:
        toolchain = GO.default()  # which fetches the one that go.mod names, as a module
        if version or not toolchain or toolchain.version < _FETCHES_TOOLCHAINS:
            raise GO.missing(wanted)
    links = [linking(toolchain, ("go", "gofmt"), _TOOLS)] if toolchain else []
    return InstallPlan(
        install=request.install,
        summary=f"Go {dotted(toolchain.version)}" if toolchain else "Go",
        dependencies=plain_steps(*links, "go mod download", _COMPILING_DEPENDENCIES),
        inputs=tuple(inputs),
        toolchain=toolchain,
        path=(_TOOLS,),
        env={"GOROOT": ""},  # the user's may belong to another Go
        caveats=GO.caveats(toolchain, wanted, ()) if toolchain else (),
    )
