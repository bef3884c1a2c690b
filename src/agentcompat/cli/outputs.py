"""The --*-output options, and how a command that gives a verdict ends."""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from agentcompat.common.errors import ConfigError
from agentcompat.reports.formats import FORMATS, check_writable, write_result

if TYPE_CHECKING:
    from agentcompat.analysis.result import Result
    from agentcompat.records.run import Run

Outputs = Mapping[str, Path]
"""Where to write each format that was asked for. Each path was found to be writable."""

Command = Callable[..., None]


def takes_outputs(formats: Iterable[str] = FORMATS) -> Callable[[Command], Command]:
    """Turn a command's `outputs` parameter into an option for each format."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_options(**given: Any) -> None:
            asked = {name: path for name in formats if (path := given.pop(f"{name}_output"))}
            command(**given, outputs=_checked(asked))

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "outputs"]
        parameters = [*own, *map(_option, formats)]
        # Typer finds a command's options in its signature.
        vars(with_options)["__signature__"] = inspect.Signature(parameters)
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate


def finish(run: "Run", outputs: Outputs) -> NoReturn:
    """End a command that made a run. A check prints its evidence, and any other run one screen."""
    from agentcompat.analysis.result import analyse
    from agentcompat.reports.terminal_summary import print_summary

    result = analyse(run)
    if run.plan.kind == "check":
        finish_with(result, outputs)
    with writing(result, outputs):
        print_summary(result)
    raise typer.Exit(result.status)


def finish_with(result: "Result", outputs: Outputs, *, every_trial: bool = False) -> NoReturn:
    """Print the result in detail, write each report, and exit with the result's status."""
    from agentcompat.reports.terminal import print_result

    with writing(result, outputs):
        print_result(result, every_trial=every_trial)
    raise typer.Exit(result.status)


@contextmanager
def writing(result: "Result", outputs: Outputs) -> Iterator[None]:
    """Write each report after the block, even if printing fails on a closed pipe."""
    try:
        yield
    finally:
        for name, path in outputs.items():
            write_result(name, result, path)


def _option(name: str) -> inspect.Parameter:
    option = typer.Option(f"--{name}-output", metavar="PATH", help=f"Also write {FORMATS[name].about}.")
    return inspect.Parameter(
        f"{name}_output",
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[Path | None, option],
    )


def _checked(asked: Outputs) -> Outputs:
    takers: dict[Path, str] = {}
    for name, path in asked.items():
        check_writable(name, path)
        if (first := takers.setdefault(path.resolve(), name)) != name:
            raise ConfigError(
                f"--{first}-output and --{name}-output both name {path}; give each its own path"
            )
    return {name: path.absolute() for name, path in asked.items()}
