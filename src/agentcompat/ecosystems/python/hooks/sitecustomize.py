"""Every Python under the test command imports this, even one too old for the rest."""
# ruff: noqa: PTH120, PTH123, UP036

import os
import sys

if sys.version_info >= (3, 8):
    with open(os.path.dirname(__file__) + "/watch.py", "rb") as source:
        # Coverage tools pass over a file name in angle brackets, so the project's figures hold.
        exec(compile(source.read(), "<watch>", "exec"), {"FOLDER": os.path.dirname(__file__)})
