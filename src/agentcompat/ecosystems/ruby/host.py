"""The Ruby of a machine, and Bundler's gems and sources."""

from agentcompat.ecosystems.host import Host, MirrorSettings


class RubyHost(Host):
    tool = "ruby"
    version_command = "ruby --version"
    programs = ("ruby",)

    borrowed = ("vendor", ".bundle")

    installers = {"bundle": MirrorSettings(where_set=r"BUNDLE_MIRROR__\w+")}
    system_files = ("/etc/gemrc",)
    project_files = ("Gemfile", "Gemfile.lock", ".bundle/config")


HOST = RubyHost()
