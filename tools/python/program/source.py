"""Turns code, as people paste it, into a module."""

import ast
import re
import sys
import textwrap
import types
from collections.abc import Iterator
from typing import Any

from failures import FILENAME, Refusal

Function = ast.FunctionDef | ast.AsyncFunctionDef

# A fence inside a docstring is indented further, so it closes nothing.
FENCED = re.compile(r"^([ \t]*)(`{3,}|~{3,})[\w \t]*\n(?P<code>.*?)(?:^\1?\2[ \t]*$|\Z)", re.M | re.S)
DEFINITION = re.compile(r"^\s*(async )?def ", re.M)
INDENT = re.compile(r"^[ \t\xa0\u200b]+", re.M)


def tidy(pasted: str) -> tuple[str, ast.Module]:
    """Returns the first reading that is Python. Code that already is stays as it is."""
    failures = []
    for code in readings(pasted.lstrip("\ufeff\u200b").replace("\r\n", "\n").replace("\r", "\n")):
        try:
            return code, ast.parse(code, FILENAME)
        except SyntaxError as error:
            failures.append(error)
    raise max(reversed(failures), key=lambda error: error.lineno or 0)  # the reading that got furthest


def readings(code: str) -> Iterator[str]:
    """Each keeps its lines' numbers, so that an error points at the line that was pasted."""
    yield code
    if (fenced := FENCED.search(code)) and not DEFINITION.search(code, 0, fenced.start()):
        code = "\n" * code.count("\n", 0, fenced.start("code")) + fenced["code"]
    yield textwrap.dedent(code)
    yield textwrap.dedent(INDENT.sub(lambda m: m[0].replace("\u200b", "").replace("\xa0", " ").expandtabs(4), code))


def find_tool(tree: ast.Module) -> str:
    """The tool is the public function with a docstring that no other such function uses."""
    public = [node for node in tree.body if isinstance(node, Function) and not node.name.startswith("_")]
    if not public:
        raise Refusal("The code needs a function at its top level, with a name that does not begin with _.")
    documented = [node for node in public if ast.get_docstring(node)]
    if not documented:
        last = public[-1]
        raise Refusal(f"{last.name} needs a docstring, which tells the model what it does.", line=last.lineno)
    used = {n.id for f in documented for n in ast.walk(f) if isinstance(n, ast.Name) and n.id != f.name}
    found = [node for node in documented if node.name not in used] or documented
    if len(found) > 1:
        names = " and ".join(node.name for node in found)
        raise Refusal(f"A tool is one function, and this has {names}. Begin a helper's name with _.", line=found[1].lineno)
    if not re.fullmatch(r"[A-Za-z]\w{0,55}", found[0].name, re.ASCII):
        raise Refusal("A tool's name is at most 56 ASCII letters, digits and _.", line=found[0].lineno)
    return found[0].name


def load(tree: ast.Module) -> dict[str, Any]:
    module = sys.modules["tool"] = types.ModuleType("tool")  # dataclasses look their module up
    exec(compile(tree, FILENAME, "exec"), vars(module))
    return vars(module)
