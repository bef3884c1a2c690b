"""Play action.yml's steps as a runner would. Its scripts are real; the actions that it uses are stood in for."""

import contextlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import yaml

from agentcompat.action import job
from tests.support.components import CHECKOUT

ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text())


@dataclass
class Job:
    failed: bool = False
    log: str = ""
    summary: str = ""
    verdict: str = ""
    artifacts: dict = field(default_factory=dict)
    """The content of each uploaded file, by its path."""


def evaluate(expression, context):
    """The little of GitHub's expression language that action.yml uses."""

    def value(term):
        if compared := re.fullmatch(r"(\S+) ([=!])= '(.*)'", term):
            return (value(compared[1]) == compared[3]) == (compared[2] == "=")
        found = True if term == "always()" else context
        for key in () if found is True else term.split("."):
            found = found.get(key, "") if found else ""
        return found

    if "&&" in expression:
        return all(value(term.strip()) for term in expression.split("&&"))
    return next(filter(None, (value(term.strip()) for term in expression.split("||"))), "")


def expand(values, context):
    return {
        name: re.sub(r"\$\{\{(.*?)\}\}", lambda found: str(evaluate(found[1], context)), str(text))
        for name, text in values.items()
    }


class Runner:
    """Each job gets a fresh checkout and a fresh temporary folder. Only caches outlive it."""

    def __init__(self, folder, repo="team/shop"):
        self.folder, self.repo = folder, repo
        self.workspace, self.temporary = folder / "workspace", folder / "temporary"
        self.caches = {}
        self.jobs = 0

    def run(self, origin, ref, event_name, event, *, in_process=True, clone=(), **inputs):
        self._start(origin, ref, event, clone)
        github = {"event": event, "sha": ref, "run_id": self.jobs, "run_attempt": 1}
        defaults = {name: declared.get("default", "") for name, declared in ACTION["inputs"].items()}
        given = {name.replace("_", "-"): value for name, value in inputs.items()}
        context = {"github": github, "inputs": expand(defaults, {}) | given, "steps": {}}
        done = Job()
        for step in ACTION["runs"]["steps"]:
            condition = step.get("if", "always()")
            if (done.failed and "always()" not in step.get("if", "")) or not evaluate(condition, context):
                continue
            if "uses" in step:
                outputs = self._use(step["uses"].partition("@")[0], expand(step["with"], context), done)
            else:
                environment = self._variables(event_name) | expand(step["env"], context)
                outputs = self._script(step, environment, done, in_process and step["id"] == "judge")
            context["steps"][step.get("id")] = {"outputs": outputs}
        done.summary = (self.temporary / "summary").read_text()
        done.verdict = expand({"it": ACTION["outputs"]["verdict"]["value"]}, context)["it"]
        return done

    def _start(self, origin, ref, event, clone):
        self.jobs += 1
        for folder in (self.workspace, self.temporary):
            shutil.rmtree(folder, ignore_errors=True)
        subprocess.run(["git", "clone", "-q", *clone, origin.as_uri(), self.workspace], check=True)
        subprocess.run(["git", "checkout", "-q", "--detach", ref], cwd=self.workspace, check=True)
        (self.temporary / "agentcompat").mkdir(parents=True)
        (self.temporary / "agentcompat/venv").symlink_to(sys.prefix)  # installing would need the network
        (self.temporary / "event.json").write_text(json.dumps(event))
        (self.temporary / "summary").touch()

    def _variables(self, event_name):
        variables = {
            "RUNNER_TEMP": self.temporary,
            "GITHUB_ACTION_PATH": CHECKOUT,
            "GITHUB_API_URL": os.environ.get("GITHUB_API_URL", ""),
            "GITHUB_EVENT_NAME": event_name,
            "GITHUB_EVENT_PATH": self.temporary / "event.json",
            "GITHUB_OUTPUT": self.temporary / "output",
            "GITHUB_REPOSITORY": self.repo,
            "GITHUB_RUN_ID": self.jobs,
            "GITHUB_SERVER_URL": "https://forge.example",
            "GITHUB_STEP_SUMMARY": self.temporary / "summary",
            "HOME": os.environ["HOME"],
            "PATH": os.environ["PATH"],
        }
        return {name: str(value) for name, value in variables.items()}

    def _script(self, step, environment, done, in_process):
        (self.temporary / "output").write_text("")
        if in_process:  # quicker, and it counts for coverage
            with (
                mock.patch.dict(os.environ, environment, clear=True),
                contextlib.chdir(self.workspace),
                contextlib.redirect_stdout(io.StringIO()) as printed,
            ):
                status, log = job.main(), printed.getvalue()
        else:
            argv = ["bash", "-eo", "pipefail", "-c", step["run"]]
            ended = subprocess.run(argv, cwd=self.workspace, env=environment, capture_output=True, text=True)
            status, log = ended.returncode, ended.stdout + ended.stderr
        done.failed |= status != 0
        done.log += log
        return dict(line.split("=", 1) for line in (self.temporary / "output").read_text().splitlines())

    def _use(self, action, options, done):
        if action == "actions/setup-python":
            return {"python-path": sys.executable}
        path = Path(options["path"])
        if action == "actions/upload-artifact":
            files = filter(Path.is_file, path.rglob("*"))
            done.artifacts = {str(file.relative_to(path)): file.read_text() for file in files}
        elif action == "actions/cache/save":
            if path.exists():
                packed = subprocess.run(["tar", "--posix", "-cP", path], capture_output=True, check=True)
                self.caches.setdefault(options["key"], packed.stdout)
        else:
            assert action == "actions/cache/restore"
            if keys := [
                key for key in self.caches if key.startswith(options.get("restore-keys", options["key"]))
            ]:
                subprocess.run(["tar", "-xP"], input=self.caches[keys[-1]], check=True)
                return {"cache-hit": str(keys[-1] == options["key"]).lower()}
        return {}
