"""The two programs, and the one place that turns faults into messages."""

import atexit
import gc
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

from agentcompat import __version__
from agentcompat.cli import commands
from agentcompat.common.errors import AgentcompatError
from agentcompat.common.text import log_safe

SCENARIO_COMMANDS = ("validate", "seed", "reset", "version")
COLLECT_AFTER_OBJECTS = 250_000


def agentcompat(arguments: Sequence[str] | None = None) -> int:
    about = "CI for coding agents: run them on your repository and judge each patch by a contract."
    return _run(
        "agentcompat", f"{about}\n\nExample: agentcompat demo", command_names(), arguments, error_status=2
    )


def agenteval(arguments: Sequence[str] | None = None) -> int:
    about = "Build reproducible git histories with planted bugs."
    example = "Example: agenteval seed scenario.yaml --dry-run"
    return min(1, _run("agenteval", f"{about}\n\n{example}", SCENARIO_COMMANDS, arguments, error_status=1))


def command_names() -> list[str]:
    return [module.name.rstrip("_") for module in pkgutil.iter_modules(commands.__path__)]


def _run(
    program: str, about: str, names: Iterable[str], arguments: Sequence[str] | None, error_status: int
) -> int:
    if sys.platform == "win32":
        print(f"error: {program} does not run on Windows itself; use WSL 2.", file=sys.stderr)
        return error_status
    if arguments is None:
        arguments = sys.argv[1:]
        _prepare_process()
    # Import only the command that was asked for, to start faster.
    asked = [name for name in names if name in arguments[:1]]
    try:
        build_application(program, about, asked or names)(arguments, prog_name=program)
    except SystemExit as ending:
        return int(ending.code or 0)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (AgentcompatError, OSError) as error:
        print(f"error: {log_safe(str(error))}", file=sys.stderr)
    except Exception:  # noqa: BLE001 (Python would exit 1, which scripts read as a verdict)
        import traceback

        print(
            f"{log_safe(traceback.format_exc())}This is a bug in {program}; please report it.",
            file=sys.stderr,
        )
    return error_status


def _prepare_process() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a locale may lack a name's letters
    # Start-up makes many objects that live to the end. Collecting them, then or at exit, is wasted time.
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    atexit.register(gc.freeze)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # looking for them reads every package's metadata


def build_application(program: str, about: str, names: Iterable[str]) -> typer.Typer:
    application = typer.Typer(
        help=about,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    def show_version(wanted: bool) -> None:
        if wanted:
            print(f"{program} {__version__}")
            raise typer.Exit

    @application.callback()
    def _options(
        version: Annotated[
            bool, typer.Option("--version", help="Show the version.", is_eager=True, callback=show_version)
        ] = False,
    ) -> None:
        pass

    for name in names:
        module = importlib.import_module(f"{commands.__name__}.{'import_' if name == 'import' else name}")
        application.command(name)(module.command)
    return application
