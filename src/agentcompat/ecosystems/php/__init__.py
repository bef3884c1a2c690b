"""PHP: Composer and PHPUnit."""

import posixpath
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from agentcompat.ecosystems.protocol import Ecosystem

if TYPE_CHECKING:
    from agentcompat.common.files import File
    from agentcompat.ecosystems.hook_config import HookConfig
    from agentcompat.ecosystems.project import Folder, Project
    from agentcompat.ecosystems.scripts import Scripts
    from agentcompat.git.tree import Tree


class Php(Ecosystem):
    name = "php"
    suffixes = (".php",)

    def find_projects(self, root: "Folder", *, on_host: bool) -> Iterable["Project"]:
        from agentcompat.ecosystems.php.project import php_projects

        return php_projects(root)

    def needs_install(self, path: str, before: "Tree", after: "Tree") -> bool:
        from agentcompat.ecosystems.php.composer import needs_install

        return path.endswith((".php", "composer.json", "composer.lock")) and needs_install(
            path, before, after
        )

    test_command = r"(?:php (?:\S*/)?)?(?:phpunit|artisan test)|composer (?:run(?:-script)? )?tests?"
    start_errors = (r"Could not open input file", r""" *Command "\S+" is not defined""")

    def added_options(self, config: "HookConfig") -> Mapping[str, str]:
        return {"PHP_INI_SCAN_DIR": f":{config.hooks}/php"}  # an empty entry stands for the usual folder

    interpreters = "php"
    linter_settings = {
        "phpstan": r"phpstan(-baseline)?(\.dist)?\.neon(\.dist)?",
        "phpcs": r"\.?phpcs\.xml(\.dist)?",
        "psalm": r"psalm(-baseline)?\.xml(\.dist)?",
    }

    def called_scripts(self, folder: str, scripts: "Scripts") -> Iterable[str]:
        from agentcompat.ecosystems.php.composer import called_scripts

        found = called_scripts(scripts.tree.get(posixpath.join(folder, "composer.json")), scripts)
        return [line for lines in found.values() for line in lines]

    test_folders = ("**/Test{,s}",)
    support = ("**/*.phpt",)
    settings = ("**/phpunit{,.dist}.xml{,.dist}", "**/vendor/{autoload.php,bin/**,composer/**,phpunit/**}")
    shared_files = ("composer.json",)

    def is_named_like_a_test(self, path: str) -> bool:
        return path.endswith("Test.php")

    def with_start_settings(
        self, path: str, before: "File | None", after: "File | None", scripts: "Scripts"
    ) -> "File | None":
        from agentcompat.ecosystems.php.composer import called_scripts
        from agentcompat.ecosystems.sections import with_start_keys

        keys = [("scripts", name) for name in called_scripts(before, scripts)]
        return with_start_keys(path, before, after, lambda *_: [*keys, ("autoload-dev", "files")])

    def changes_hooks(self, path: str, before: str, after: str) -> bool:
        return "bootstrap" in posixpath.basename(path).lower()


ECOSYSTEM = Php()
