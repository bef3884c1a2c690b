"""Show a run's progress on standard error: a live table on a terminal, plain lines elsewhere."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from agentcompat.cli.progress_lines import Lines
from agentcompat.runs.progress import Progress


@contextmanager
def showing_progress() -> Iterator[Progress]:
    if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        from agentcompat.cli.live_table import LiveTable

        with LiveTable() as table:
            yield table
    else:
        yield Lines()
