"""One way to name a value by its meaning, for policies and cache keys."""

import dataclasses
import datetime
import hashlib
import json
from collections.abc import Mapping
from pathlib import PurePath

from pydantic import BaseModel


def digest(*values: object) -> str:
    """SHA-256 of plain values, bytes, paths, dataclasses and models. The order of keys does not count."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=_plain).encode()).hexdigest()


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, BaseModel | Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, PurePath | datetime.date):
        return str(value)
    raise TypeError(f"cannot digest a {type(value).__name__}")
