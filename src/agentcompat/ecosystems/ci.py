"""Read the jobs of GitHub Actions and GitLab CI. Whatever cannot be understood is passed over."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from agentcompat.common.loose_json import LooseJson
from agentcompat.ecosystems.project import Folder
from agentcompat.ecosystems.services import ServiceContainer, container_from

UNKNOWN_VALUE = "$UNKNOWN"
"""Stands for an expression that only the CI service can work out."""

_WORKFLOW = re.compile(r"\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml")
_GITLAB = ".gitlab-ci.yml"
_ON_CHANGES = {"push", "pull_request", "merge_group", "workflow_call"}
_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}")
_OTHER_SYSTEM = re.compile(r"windows|macos", re.IGNORECASE)
_RELEASE = re.compile(r"\d+(\.\d+)*")
_DEEPEST_EXTENDS = 5


@dataclass(frozen=True)
class JobScript:
    text: str
    folder: str = ""
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class CiJob:
    file: str
    name: str
    scripts: tuple[JobScript, ...]
    containers: tuple[ServiceContainer, ...] = ()
    versions: Mapping[str, str] = field(default_factory=dict)
    """The newest release of each language that it is run with."""


def ci_jobs(root: Folder) -> list[CiJob]:
    """The jobs that run on Linux when the code changes, the likeliest to be the main suite first."""
    files = sorted(filter(_WORKFLOW.fullmatch, root.names()))
    jobs = [job for file in files for job in _github_jobs(file, root.yaml(file))]
    jobs += _gitlab_jobs(root.yaml(_GITLAB))

    def rank(job: CiJob) -> tuple[bool, bool, bool, int]:
        words = f"{posixpath.basename(job.file)} {job.name}".lower()
        is_special = re.search("e2e|integration|bench|release|publish|deploy|docs|nightly|fuzz", words)
        is_usual_file = re.search(r"test|\b(ci|main|build)\b", posixpath.basename(job.file).lower())
        return (
            bool(is_special),
            not is_usual_file,
            not re.search("test|unit", job.name.lower()),
            len(job.name),
        )

    return sorted(jobs, key=rank)


def _github_jobs(file: str, workflow: LooseJson) -> Iterator[CiJob]:
    if _ON_CHANGES.isdisjoint(workflow["on"].fields or _texts(workflow["on"])):
        return
    for name in workflow["jobs"].fields:
        job = workflow["jobs"][name]
        matrix = _matrix(job["strategy"]["matrix"])
        context = {f"matrix.{axis}": values[0] for axis, values in matrix.items()}
        for service in job["services"].fields:  # our services listen on their container's port
            ports = (
                each.rpartition(":")[2].partition("/")[0]
                for each in _texts(job["services"][service]["ports"])
            )
            context |= {f"job.services.{service}.ports[{port}]": port for port in ports}
        steps = job["steps"].children
        tests_another_project = any(step["with"]["repository"] for step in steps)
        if tests_another_project or _OTHER_SYSTEM.search(_filled(job["runs-on"].text, context)):
            continue
        env = _variables(workflow["env"], context) | _variables(job["env"], context)
        context |= {f"env.{variable}": value for variable, value in env.items()}
        folder = next(
            filter(None, (each["defaults"]["run"]["working-directory"].text for each in (job, workflow))), ""
        )
        scripts = [
            JobScript(
                _filled(step["run"].text, context),
                _filled(step["working-directory"].text or folder, context),
                env | _variables(step["env"], context),
            )
            for step in steps
            if step["run"].text and ("!" in step["if"].text or not _OTHER_SYSTEM.search(step["if"].text))
        ]
        containers = [
            container_from(
                service,
                _filled(each["image"].text, context),
                _variables(each["env"], context),
                _texts(each["ports"]),
            )
            for service, each in zip(job["services"].fields, job["services"].children, strict=False)
        ]
        yield CiJob(file, name, tuple(scripts), tuple(containers), dict(_versions(steps, matrix, context)))


def _matrix(matrix: LooseJson) -> dict[str, list[str]]:
    """The values of each axis, Linux first."""
    axes = {axis: _texts(matrix[axis]) for axis in matrix.fields if axis not in ("include", "exclude")}
    for row in matrix["include"].children if not axes else ():
        # A key that the first row lacks marks a special case.
        for axis in matrix["include"].children[0].fields:
            axes.setdefault(axis, []).extend(_texts(row[axis]))
    return {
        axis: sorted(values, key=lambda value: bool(_OTHER_SYSTEM.search(value)))
        for axis, values in axes.items()
        if values
    }


def _versions(
    steps: list[LooseJson], matrix: Mapping[str, list[str]], context: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    for step in steps:
        if action := re.match(r"actions/setup-(\w+)@", step["uses"].text):
            written = step["with"][f"{action[1]}-version"].text
            axis = _EXPRESSION.fullmatch(written)
            values = (axis and matrix.get(axis[1].removeprefix("matrix."))) or [_filled(written, context)]
            if releases := [each for value in values if _RELEASE.fullmatch(each := value.removesuffix(".x"))]:
                yield (
                    action[1],
                    max(releases, key=lambda release: [int(part[:9]) for part in release.split(".")]),
                )


def _filled(text: str, context: Mapping[str, str]) -> str:
    return _EXPRESSION.sub(lambda found: context.get(found[1].replace("'", ""), UNKNOWN_VALUE), text)


def _variables(table: LooseJson, context: Mapping[str, str]) -> dict[str, str]:
    return {name: _filled(table[name].text or table[name]["value"].text, context) for name in table.fields}


def _texts(value: LooseJson) -> list[str]:
    """One text, or those of a list at any depth."""
    if isinstance(value.value, list):
        return [text for child in value.children for text in _texts(child)]
    return [value.text] if value.text else []


def _gitlab_jobs(pipeline: LooseJson) -> Iterator[CiJob]:
    for name in pipeline.fields:
        job = LooseJson({**pipeline.fields, **pipeline["default"].fields, **_extended(pipeline, name)})
        if name.startswith(".") or not job["script"]:
            continue
        env = _variables(pipeline["variables"], {}) | _variables(job["variables"], {})
        images = [(each.text or each["name"].text, each["alias"].text) for each in job["services"].children]
        containers = [
            container_from(alias or image.partition(":")[0].replace("/", "-"), image, env, ())
            for image, alias in images
        ]
        script = JobScript("\n".join(_texts(job["before_script"]) + _texts(job["script"])), env=env)
        image = re.match(r"(?:.*/)?(\w+):(\d+(?:\.\d+)*)", job["image"].text or job["image"]["name"].text)
        yield CiJob(_GITLAB, name, (script,), tuple(containers), {image[1]: image[2]} if image else {})


def _extended(pipeline: LooseJson, name: str, depth: int = 0) -> dict[str, object]:
    bases = _texts(pipeline[name]["extends"])[:_DEEPEST_EXTENDS] if depth < _DEEPEST_EXTENDS else []
    inherited = {key: value for base in bases for key, value in _extended(pipeline, base, depth + 1).items()}
    return inherited | pipeline[name].fields
