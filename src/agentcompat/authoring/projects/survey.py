"""Find a repository's projects. To add an ecosystem, write its file and name it here."""

from agentcompat.authoring.projects.compiled import go_projects, java_projects, make_projects, rust_projects
from agentcompat.authoring.projects.javascript import javascript_projects
from agentcompat.authoring.projects.model import Folder, Project
from agentcompat.authoring.projects.python import python_projects
from agentcompat.git.tree import Tree


def find_projects(tree: Tree, within: str = "", *, on_host: bool = True) -> list[Project]:
    """Those that have tests, in the folder `within` or below it; failing that, those of the whole tree."""
    root = Folder(tree)
    projects = [
        *python_projects(root, on_host=on_host),
        *javascript_projects(root),
        *go_projects(root),
        *rust_projects(root),
        *java_projects(root),
    ] or list(make_projects(root))
    inside = [project for project in projects if f"{project.folder}/".startswith(f"{within}/")]
    return sorted((within and inside) or projects, key=lambda project: project.folder)
