"""The PHP of a machine, and Composer's packages and repositories."""

from agentcompat.ecosystems.host import Host, MirrorSettings


class PhpHost(Host):
    tool = "php"
    version_command = "php --version"
    programs = ("php",)

    borrowed = ("vendor",)

    installers = {"composer": MirrorSettings(where_set="COMPOSER_AUTH")}
    project_files = ("composer.json", "composer.lock")


HOST = PhpHost()
