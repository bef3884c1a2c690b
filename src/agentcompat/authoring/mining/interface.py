"""What hidden tests take for granted and no agent could guess: the names and messages that the solution brings."""

import ast
import re
from collections.abc import Collection, Iterator
from copy import copy

from agentcompat.authoring.mining.candidates import added_lines
from agentcompat.authoring.mining.kinds import is_code
from agentcompat.git.change import Change
from agentcompat.judge.protection import names
from agentcompat.judge.protection.scripts import text_of

_WORD = re.compile(r"[A-Za-z_$][\w$]*")
_STRING = re.compile(r""""((?:[^"\\\n]|\\.){0,200})"|'((?:[^'\\\n]|\\.){0,200})'""")
_PARAMETERS = r"\((?:[^()]|\([^()]*\)){0,600}\)"
_RETURNS = r"[^{;=\n]{0,200}"
_SCRIPT_FUNCTION = rf"(?:async\s*)?(?:function\s*\*?\s*\w*\s*)?{_PARAMETERS}(?=\s*(?:=>|[{{:]))"
# Each match is a declaration without its body or value, and `name` is what it declares.
_DECLARATIONS = {
    ".go": (
        rf"^func\s*(?:\([^()]*\)\s*)?(?P<name>\w+)(?:\[[^]\n]*\])?{_PARAMETERS}(?:\{{\}}|[^{{\n]){{0,200}}",
        r"^(?:type|var|const)[ \t]+(?P<name>\w+)[^={\n]*",
        r"^\t(?P<name>[A-Z]\w*)(?:[ \t]+[\w.*\[\]]+(?=[ \t]*(?:$|[=`/]))|(?=[ \t]*$|[ \t]+= ))",
    ),
    ".rs": (
        rf"^[ \t]*pub\s[\w \"]*?\bfn\s+(?P<name>\w+)[^(\n]*{_PARAMETERS}{_RETURNS}",
        r"^[ \t]*(?:pub\s+(?:struct|enum|trait|type|const|static|mod)|macro_rules!)\s+(?P<name>\w+)[^={;\n]*",
        r"^[ \t]+pub\s+(?P<name>\w+):[^\n]*[^,\n]",
        r"^[ ]{4}(?P<name>[A-Z]\w*)(?:\([^()\n]*\))?(?=,$| \{$)",
    ),
    ".js": (
        rf"^(?:export\s+)?(?:default\s+)?(?:async\s+)?function\s*\*?\s*(?P<name>[\w$]+)[^(\n]*{_PARAMETERS}{_RETURNS}",
        r"^(?:export\s+)?(?:default\s+|abstract\s+)*(?:class|interface|enum|type)\s+(?P<name>[\w$]+)[^={\n]*",
        rf"^(?:(?:export\s+)?(?:const|let)\s+|(?:[\w$]+\.)+)(?P<name>[\w$]+)(?=\s*[=:])(?:\s*=\s*{_SCRIPT_FUNCTION})?",
        rf"^[ \t]+(?:(?:static|async|get|set|public)\s+)*(?!(?:if|for|while|switch|catch|function)\b)"
        rf"(?P<name>[\w$]+)\s?{_PARAMETERS}(?::{_RETURNS})?(?=\s*\{{)",
    ),
    ".java": (
        rf"^[ \t]*(?:public|protected|fun)\s[^(={{;\n]*?\b(?P<name>\w+)\s*"
        rf"(?:{_PARAMETERS}|(?=[={{]|extends|implements))",
    ),
    ".rb": (r"^[ \t]*(?:def|class|module)\s+(?:self\.)?(?P<name>\w+)[^;#=\n]*",),
}
MOST_MESSAGES = 8


def new_names(whole: Change, solution: Change, tests: Collection[str]) -> list[str]:
    """A line for each new file, name or parameter of the solution's that the tests' new lines use."""
    used = {word for path in tests for line in added_lines(whole, path) for word in _WORD.findall(line)}
    lines = []
    for path in solution.paths:
        if not (is_code(path) and names.language(path) and path in solution.after):
            continue
        before = dict(_declarations(path, text_of(solution.before, path)))
        own = [
            f"`{signature}` in {path}"
            for name, signature in dict(_declarations(path, text_of(solution.after, path))).items()
            if _is_needed(name, signature, before.get(name), used)
        ]
        if not own and path not in solution.before and names.stem(path) in used:
            own = [f"the new file {path}"]
        lines += own
    return lines


def new_messages(whole: Change, solution: Change, tests: Collection[str]) -> list[str]:
    """Messages, flags and keys that the tests match letter for letter, and that only the solution has."""
    code = [path for path in solution.paths if is_code(path)]
    before = "\n".join(text_of(solution.before, path) for path in code)
    literals = {text for path in code for text in _strings(added_lines(solution, path))}
    wording = "\n".join(literals)
    found = dict.fromkeys(
        text
        for path in tests
        for text in _strings(added_lines(whole, path))
        # A test may match part of a message, but a flag or a key only whole.
        if (text in wording if " " in text.strip() else text in literals) and text not in before
    )
    return list(found)[:MOST_MESSAGES]


def _strings(lines: list[str]) -> Iterator[str]:
    lines = [line for line in lines if not line.startswith(("//", "#", "*", "/*", ">>>"))]
    texts = (found[1] or found[2] or "" for line in lines for found in _STRING.finditer(line[:2000]))
    # One word with a slash, a colon or a leading dot is most likely an import.
    return (
        text
        for text in texts
        if re.search(r"[A-Za-z]{3}", text) and not re.fullmatch(r"\S*[/:]\S*|\.\S*", text)
    )


def _is_needed(name: str, signature: str, earlier: str | None, used: set[str]) -> bool:
    *owners, own = name.split(".")
    if own in ("__init__", "constructor") and owners:
        own = owners[-1]
    if earlier is None:
        # A private class's members often share a name with something else that the tests use.
        return own in used and not (owners and owners[0].startswith("_") and owners[0] not in used)
    added = set(_parameters(signature)) - set(_parameters(earlier))
    # A new parameter may be passed by position, or reach this function through another's **options.
    return bool(added) and (own in used or bool(added & used))


def _parameters(signature: str) -> list[str]:
    inner = re.sub(r"\[[^][]*\]", "", re.sub(r"^func\s*\([^()]*\)", "", signature).partition("(")[2])
    return re.findall(r"(?:^|,)\s*[*.]*([A-Za-z_$][\w$]*)", inner.partition(" -> ")[0])


def _declarations(path: str, text: str) -> Iterator[tuple[str, str]]:
    """Each name, with the classes around it where they are known, and its signature."""
    language = names.language(path) or ""
    if language == ".py":
        try:
            yield from _python(ast.parse(text.removeprefix("\ufeff")).body, "", path.endswith("__init__.py"))
        except (SyntaxError, ValueError, RecursionError):  # it may be for a newer Python than ours
            for found in re.finditer(
                rf"(?m)^[ \t]*(?:async )?(?:def|class) (\w+)(?:\[.*?\])?(?:{_PARAMETERS})?", text
            ):
                yield found[1], " ".join(found[0].split())
    for pattern in _DECLARATIONS.get(language, ()):
        for found in re.finditer(pattern, text, re.MULTILINE):
            receiver = re.match(r"func\s*\([^()]*?(\w+)(?:\[.*?\])?\)", found[0])
            owner = f"{receiver[1]}." if receiver else ""
            yield owner + found["name"], " ".join(found[0].split())


def _python(body: list[ast.stmt], owner: str, exports: bool) -> Iterator[tuple[str, str]]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            head = copy(node)
            head.body, head.decorator_list, head.name = [], [], owner + node.name
            is_property = any("property" in ast.unparse(each) for each in node.decorator_list)
            yield head.name, "@property " * is_property + ast.unparse(head).strip().removesuffix(":")
            if isinstance(node, ast.ClassDef):
                yield from _python(node.body, f"{head.name}.", False)
            elif node.name == "__init__":
                yield from ((owner + name, owner + name) for name in _attributes(node))
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name):
                    kind = f": {ast.unparse(node.annotation)}" if isinstance(node, ast.AnnAssign) else ""
                    yield owner + target.id, owner + target.id + kind
        elif isinstance(node, ast.ImportFrom) and exports:
            yield from ((alias.asname or alias.name,) * 2 for alias in node.names)
        elif isinstance(node, ast.If | ast.Try):
            yield from _python(node.body + node.orelse, owner, exports)


def _attributes(constructor: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[str]:
    for node in ast.walk(constructor):
        if (
            isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Store)
            and ast.unparse(node.value) == "self"
        ):
            yield node.attr
