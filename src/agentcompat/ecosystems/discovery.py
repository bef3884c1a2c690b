"""Find a repository's projects, in every language."""

from dataclasses import replace

from agentcompat.ecosystems import ecosystems
from agentcompat.ecosystems.project import Folder, Project
from agentcompat.git.tree import Tree


def find_projects(tree: Tree, within: str = "", *, on_host: bool = True) -> list[Project]:
    """The projects that have tests in or below the folder `within`; if it has none, those of the whole tree."""

    def found_by(last_resort: bool) -> list[Project]:
        asked = (each for each in ecosystems() if each.last_resort == last_resort)
        return [
            replace(project, language=each.name)
            for each in asked
            for project in each.find_projects(Folder(tree), on_host=on_host)
        ]

    projects = found_by(last_resort=False) or found_by(last_resort=True)
    inside = [project for project in projects if f"{project.folder}/".startswith(f"{within}/")]
    return sorted((within and inside) or projects, key=lambda project: project.folder)
