"""Find Ruby projects that are tested with RSpec or Minitest."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from agentcompat.ecosystems.project import Folder, Project

_MINITEST_FILE = re.compile(r"(test|spec)/(.*/)?(?!test_helper\.rb)(test_[^/]*|[^/]*_(test|spec))\.rb")
_TEST_TASK = re.compile(r"(?:Rake|Minitest)::TestTask\.(?:new|create)(?![ (]+[:'\"](?!test\b))")
# Gems that the machine has will do. Any others go to the home folder, where no root is needed.
_INSTALL = "bundle check || { bundle config set --global path ~/.gems && bundle install; }"


def ruby_projects(root: Folder) -> Iterator[Project]:
    for folder in root.folders_with("Gemfile", "Rakefile", ".rspec"):
        has_bundle = "Gemfile" in folder
        if not (suites := dict(_suites(folder))):
            continue
        launcher = "bundle exec " if has_bundle else ""
        has_extension = "ExtensionTask" in folder.text("Rakefile")
        yield Project(
            folder=folder.path,
            summary=", ".join(["Ruby", *suites]),
            setup=folder.commands(_INSTALL) if has_bundle else (),
            builds=folder.commands(f"{launcher}rake compile") if has_extension else (),
            tests=folder.commands(*(launcher + line for line in suites.values())),
            image=f"ruby:{_version(folder)}",
            installers=("bundle",),
        )


def _suites(folder: Folder) -> Iterator[tuple[str, str]]:
    """Each runner, with the line that starts it."""
    names = folder.names()
    tests = [name for name in names if _MINITEST_FILE.fullmatch(name)]
    gems = folder.text("Gemfile", *(name for name in names if re.fullmatch(r"[^/]*\.gemspec", name)))
    specs = [name for name in tests if name.startswith("spec/") and name.endswith("_spec.rb")]
    if specs and (".rspec" in folder or "rspec" in (gems + folder.text(*specs[:20])).lower()):
        yield "RSpec", "rspec"
        tests = [name for name in tests if name.startswith("test/")]
    if not tests:
        return
    if "bin/rails" in folder:
        yield "Minitest", "ruby bin/rails test"
    elif _TEST_TASK.search(folder.text("Rakefile")) and ("rake" in gems or not gems):
        yield "Minitest", "rake test"
    else:
        globs = sorted({_glob_for(name) for name in tests})
        load = f'Dir[{", ".join(globs)}].sort.each {{ |file| require "./#{{file}}" }}'
        tops = sorted({name.partition("/")[0] for name in tests})
        yield "Minitest", f"ruby -I{':'.join(['lib', *tops])} -e {shlex.quote(load)}"


def _glob_for(test: str) -> str:
    name = posixpath.basename(test)
    return f'"{test.partition("/")[0]}/**/{"test_*.rb" if name.startswith("test_") else "*" + name[-8:]}"'


def _version(folder: Folder) -> str:
    found = re.match(r"(?:ruby-)?(\d+(?:\.\d+){1,2})", folder.text(".ruby-version").strip())
    return found[1] if found else "3"
