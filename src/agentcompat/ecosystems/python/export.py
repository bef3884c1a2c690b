"""What an exported task's test script does in the judge's place."""

import json
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path


def verifier_parts(
    tests: Collection[str], editable: Sequence[str], known_failures: Sequence[str]
) -> tuple[list[str], dict[str, bytes]]:
    lines, files = [], {}
    if any(path.endswith(".py") for path in tests):
        # Delete every conftest.py that is not editable. The start commit's are among `tests`, and are restored
        # next.
        skipped = r"\( -name .git -o -name node_modules -o -name site-packages \) -prune"
        patterns = (f"./{glob}{end}".replace("**/", "*") for glob in editable for end in ("", "/*"))
        spared = "".join(f" ! -path {shlex.quote(pattern)}" for pattern in patterns)
        lines.append(f"find . {skipped} -o -name conftest.py{spared} -exec rm -f {{}} +")
    if known_failures:
        files["known_failures.py"] = (
            Path(__file__).with_name("exported").joinpath("known_failures.py").read_bytes()
        )
        files["known_failures.json"] = json.dumps(known_failures, indent=1).encode()
        lines.append('export TASK_ROOT="$PWD" PYTHONPATH="$here${PYTHONPATH:+:$PYTHONPATH}"')
        lines.append('export PYTEST_ADDOPTS="-p known_failures ${PYTEST_ADDOPTS:-}"')
    return lines, files
