"""Ruby: Bundler, RSpec and Minitest."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from agentcompat.ecosystems.protocol import Ecosystem

if TYPE_CHECKING:
    from agentcompat.ecosystems.hook_config import HookConfig
    from agentcompat.ecosystems.project import Folder, Project
    from agentcompat.git.tree import Tree

_INSTALLED_FROM = ("/Gemfile", "/Gemfile.lock", ".gemspec", "/extconf.rb")


class Ruby(Ecosystem):
    name = "ruby"
    suffixes = (".rb",)

    def find_projects(self, root: "Folder", *, on_host: bool) -> Iterable["Project"]:
        from agentcompat.ecosystems.ruby.project import ruby_projects

        return ruby_projects(root)

    def needs_install(self, path: str, before: "Tree", after: "Tree") -> bool:
        return f"/{path}".endswith(_INSTALLED_FROM)

    test_command = r"rspec|rails test|rake (?:-\S+ )*(?:tests?|spec|check)"
    shims = ("ruby", "bundle", "rake", "rspec")
    start_errors = (
        r"Could not locate Gemfile",
        r".*Could not find .* (?:in locally installed gems|in any of the sources)",
        r"Don't know how to build task",
        r"No Rakefile found",
    )
    file_runners = "rspec"

    def added_options(self, config: "HookConfig") -> Mapping[str, str]:
        folder = f"{config.hooks}/ruby"
        if len(folder.split()) > 1:  # RUBYOPT cannot quote a path
            return {"RUBYLIB": folder, "RUBYOPT": "-ragentcompat_observe"}
        return {"RUBYOPT": f"-r{folder}/agentcompat_observe"}

    def hook_files(self, settings: Mapping[str, object]) -> Mapping[str, str]:
        from agentcompat.ecosystems.ruby.settings import as_ruby

        return {"settings.rb": f"AgentCompat::SETTINGS = {as_ruby(settings)}\n"}

    interpreters = "ruby"
    launchers = ("bundle",)
    task_files = {"rake": ("Rakefile", "rakefile", "Rakefile.rb")}
    linter_settings = {"rubocop": r"\.rubocop(_todo)?\.yml", "standardrb": r"\.standard\.yml"}

    support = ("**/{spec,test,rails}_helper.rb", "spec/{support,fixtures,factories}/**")
    settings = ("**/.rspec{,-local}", "**/.simplecov", "**/.bundle/config")

    def is_named_like_a_test(self, path: str) -> bool:
        return not path.startswith(("lib/", "app/")) and super().is_named_like_a_test(path)

    def changes_hooks(self, path: str, before: str, after: str) -> bool:
        return True  # any line can reopen a class of the runner


ECOSYSTEM = Ruby()
