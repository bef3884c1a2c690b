from typing import Annotated

import typer


def command(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what is there.")] = False,
) -> None:
    """Show and free the cache. Stored runs stay, and so does whatever a running command uses.

    Example: agentcompat clean --dry-run
    """
    from agentcompat.api.cleaning import clean
    from agentcompat.common.cache import limit
    from agentcompat.common.files import cache_folder
    from agentcompat.common.text import inert

    print(f"Cache: {inert(str(cache_folder()))} (limit {_size(limit())})")
    found = clean(dry_run=dry_run)
    for kind in sorted({each.kind for each in found}):
        print(f"  {kind:<12}{_size(sum(each.size for each in found if each.kind == kind)):>12}")
    print(
        f"{'Would free' if dry_run else 'Freed'} {_size(sum(each.size for each in found if not each.in_use))}."
    )
    if kept := sum(each.size for each in found if each.in_use):
        print(f"Kept {_size(kept)} that a running command is using.")


def _size(size: int) -> str:
    return f"{size / 2**30:.1f} GiB" if size >= 2**30 else f"{size / 2**20:.1f} MiB"
