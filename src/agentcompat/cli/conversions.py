"""What `import` and `export` share."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agentcompat.common.errors import ConfigError

if TYPE_CHECKING:
    from agentcompat.authoring.exchange.instances import Converted

NoVerifyOption = Annotated[bool, typer.Option("--no-verify", help="Write tasks without running their tests.")]


def refuse_unused(what: str, **options: object) -> None:
    """Raise for an option that was given but would have no effect."""
    if given := [name for name, value in options.items() if value]:
        raise ConfigError(f"--{given[0].replace('_', '-')} has no meaning for {what}; leave it out")


def show_conversions(conversions: Iterable["Converted"], out: Path) -> int:
    """Print each conversion as it finishes, and return the exit status."""
    from agentcompat.reports.terminal_page import Page

    counts: Counter[str] = Counter()
    for each in conversions:
        counts[each.status] += 1
        first, *details = each.detail.split("\n")
        page, is_bad = Page(), each.status in ("refused", "error")
        page.say(f"{each.status:7}  {each.name}{first and f': {first}'}", style="red" if is_bad else "plain")
        page.quote(details, 4)
        page.print()
    page = Page()
    page.say(f"In {out}: " + ", ".join(f"{count:,} {status}" for status, count in counts.items()) + ".")
    if counts["refused"]:
        page.say("--no-verify writes refused tasks all the same, for you to mend.")
    page.print()
    return 2 if counts["error"] else 1 if counts["refused"] else 0
