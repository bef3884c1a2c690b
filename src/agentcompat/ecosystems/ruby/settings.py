"""Write the hooks' settings as Ruby. Loading Ruby's JSON library would fix its version before Bundler can."""

import os
from collections.abc import Iterable, Mapping


def as_ruby(value: object) -> str:
    if isinstance(value, str):
        return '"' + "".join(f"\\x{byte:02x}" for byte in os.fsencode(value)) + '"'
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{as_ruby(key)} => {as_ruby(each)}" for key, each in value.items()) + "}"
    if isinstance(value, Iterable):
        return f"[{', '.join(map(as_ruby, value))}]"
    return "nil"
