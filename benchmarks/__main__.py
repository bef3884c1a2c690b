"""`python -m benchmarks [NAME...]` prints the table of figures, with the peers beside them."""

import importlib
import os
import pkgutil
import sys
import tempfile

import benchmarks
from benchmarks.harness import Row


def shown(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"


def line(row: Row) -> str:
    figure, peer, ratio = row.ours, "", ""
    if row.theirs is not None:
        figure = row.ours / row.theirs
        peer, ratio = f"{row.peer}: {shown(row.theirs)} {row.unit}", f"{figure:.2f}"
    target = "" if row.target is None else f"{row.target:.3g} ({'met' if figure <= row.target else 'MISSED'})"
    return f"| {row.what} | {shown(row.ours)} {row.unit} | {peer} | {ratio} | {target} |"


def main() -> None:
    print("| Work | Ours | Beside | Ratio | At most |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]:
        if name.startswith("_") or not hasattr(
            module := importlib.import_module(f"benchmarks.{name}"), "measure"
        ):
            continue
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
            os.environ["AGENTCOMPAT_CACHE_DIR"] = cache
            for row in module.measure():
                print(line(row), flush=True)


main()
