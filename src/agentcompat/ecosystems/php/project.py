"""Find PHP projects that are tested with PHPUnit."""

import shlex
from collections.abc import Iterator

from agentcompat.ecosystems.project import Folder, Project

_SETTINGS = ("phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist")


def php_projects(root: Folder) -> Iterator[Project]:
    found: list[Folder] = []
    for folder in root.folders_with("composer.json", *_SETTINGS):
        tests = [name for name in folder.names() if name.endswith(("Test.php", ".phpt"))]
        is_configured = any(name in folder for name in _SETTINGS)
        tops = sorted({name.partition("/")[0] for name in tests} & {"test", "tests", "Tests"})
        # A monorepo's own settings take in its packages' tests.
        if tests and (is_configured or tops) and not any(outer.holds(folder) for outer in found):
            found.append(folder)
            yield _project(folder, [] if is_configured else tops[:1])


def _project(folder: Folder, arguments: list[str]) -> Project:
    manifest = folder.manifest("composer.json")
    packages = {*manifest["require"].fields, *manifest["require-dev"].fields}
    programs = (
        manifest["config"]["bin-dir"].text or f"{manifest['config']['vendor-dir'].text or 'vendor'}/bin"
    )
    is_installed = any("phpunit" in name or name.startswith(("pestphp/", "orchestra/")) for name in packages)
    program = "pest" if "pestphp/pest" in packages else "phpunit"
    if "symfony/phpunit-bridge" in packages and "phpunit/phpunit" not in packages:
        program = "simple-phpunit"
    setup = []
    if any("/" in name for name in packages):  # the others are PHP and its extensions
        setup.append("composer install --no-interaction --no-progress")
    elif manifest["autoload"] or manifest["autoload-dev"]:
        setup.append("composer dump-autoload --no-interaction")
    if program == "simple-phpunit":  # it downloads PHPUnit on first use
        setup.append(shlex.join([f"{programs}/{program}", "install"]))
    if setup and not is_installed and "bootstrap=" not in folder.text(*_SETTINGS):
        arguments = ["--bootstrap", "vendor/autoload.php", *arguments]
    return Project(
        folder=folder.path,
        summary="PHP, PHPUnit",
        setup=folder.commands(*setup),
        tests=folder.commands(shlex.join([f"{programs}/{program}" if is_installed else program, *arguments])),
        image="composer:2",
        installers=("composer",),
    )
