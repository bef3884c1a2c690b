"""The formats that a result can be written in.

A format is a module with `render(result: Result, path: Path) -> str`, and a line here; `path` is where the
text will be written. Those that also show histories have `render_history(history: RunHistory, path: Path)`.
"""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agentcompat.common.errors import ConfigError

if TYPE_CHECKING:
    from agentcompat.analysis.history import RunHistory
    from agentcompat.analysis.result import Result


class ReportFormat(NamedTuple):
    module: str
    about: str


FORMATS = {
    "json": ReportFormat("json_result", "JSON"),
    "junit": ReportFormat("junit", "JUnit XML"),
    "sarif": ReportFormat("sarif", "SARIF 2.1.0"),
    "markdown": ReportFormat("markdown", "Markdown that fits a GitHub comment"),
    "html": ReportFormat("html", "one self-contained web page"),
    "csv": ReportFormat("csv", "CSV, with a row for each trial"),
}
HISTORY_FORMATS = ("json", "html")


def check_writable(name: str, path: Path) -> None:
    """Fail before any money is spent if `path` cannot be written. An existing file is left unchanged."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_fifo():  # opening and closing a pipe would end its reader's input
            return
        existed = path.exists()
        path.open("ab").close()
        if not existed:
            path.resolve().unlink()
    except OSError as error:
        raise _unwritable(name, path, error) from None


def write_result(name: str, result: "Result", path: Path) -> None:
    _write(name, "render", result, path)


def write_history(name: str, history: "RunHistory", path: Path) -> None:
    _write(name, "render_history", history, path)


def _write(name: str, function: str, subject: object, path: Path) -> None:
    module = importlib.import_module(f"{__package__}.{FORMATS[name].module}")
    text: str = getattr(module, function)(subject, path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="backslashreplace"))
    except OSError as error:
        raise _unwritable(name, path, error) from None


def _unwritable(name: str, path: Path, error: OSError) -> ConfigError:
    reason = f"{error.filename} is not a folder" if isinstance(error, FileExistsError) else error.strerror
    return ConfigError(f"--{name}-output: cannot write {path} ({reason}); give another path")
