"""Survey the change between two sets of files."""

import json

import pytest

from agentcompat.common.files import SYMLINK, File
from agentcompat.config.rules import Rules
from agentcompat.git.change import Change
from agentcompat.git.start import capture
from agentcompat.git.tree import Tree
from agentcompat.judge.dependencies.rules import dependency_checks
from agentcompat.judge.dependencies.survey import survey_dependencies
from tests.support.repos import make_repo

NO_DRIFT = {
    "additions_forbidden": True,
    "removals_forbidden": True,
    "versions_must_not_change": True,
    "sources_must_not_change": True,
}


def link(target):
    return File(target.encode(), SYMLINK)


def _content(value):
    return json.dumps(value, indent=2) if isinstance(value, dict) else value


def _file(value):
    value = _content(value)
    return (
        File(value.encode()) if isinstance(value, str) else File(value) if isinstance(value, bytes) else value
    )


class MemoryTree(Tree):
    def __init__(self, files):
        self._files = files

    def paths(self):
        return self._files.keys()

    def files(self, paths):
        return {path: self._files.get(path) for path in paths}

    def __contains__(self, path):
        return path in self._files


class MemoryChange:
    """A change with no repository behind it."""

    def __init__(self, before, after):
        self.before, self.after, self.renames = MemoryTree(before), MemoryTree(after), {}
        self.paths = sorted(path for path in before | after if before.get(path) != after.get(path))


class Surveyed:
    def __init__(self, change, rules):
        self.survey = survey_dependencies(change, rules)
        self.checks = {check.id: check for check in dependency_checks(self.survey, rules)}
        self.changes = sorted(f"{change.kind} {change.name}" for change in self.survey.changes)
        self.failed = [check for check in self.checks.values() if check.status == "fail"]


@pytest.fixture
def survey(tmp_path_factory):
    """Files are text, bytes, or a dict for JSON. In `after`, None deletes."""

    def call(before, after, **rules):
        files = {"README.md": "A project.\n", **{path: _content(value) for path, value in before.items()}}
        edits = {path: _file(value) for path, value in after.items()}
        if None in edits.values():  # git says whether that is a rename
            change = Change(capture(str(make_repo(tmp_path_factory.mktemp("repo"), files)), None), edits)
        else:
            start = {path: _file(value) for path, value in files.items()}
            change = MemoryChange(start, start | edits)
        return Surveyed(change, Rules.model_validate(rules))

    return call
