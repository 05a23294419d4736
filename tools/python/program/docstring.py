"""Finds what a docstring says of each parameter, in Google's, Sphinx's or NumPy's style."""

import re

INDENTED_MORE = r"(?:\n(?P=indent)[ \t]+\S.*)"
STYLES = [
    re.compile(pattern, re.M)
    for pattern in (
        rf"^(?P<indent>[ \t]*):param (?:[^:\n]* )?(?P<name>\w+):(?P<text>.*{INDENTED_MORE}*)",
        rf"^(?P<indent>[ \t]+)(?P<name>\w+)(?: \(.*?\))?:(?P<text>.*{INDENTED_MORE}*)",
        rf"^(?P<indent>)(?P<name>\w+)(?: : .*)?(?P<text>{INDENTED_MORE}+)",
    )
]


def describe_parameters(docstring: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for style in STYLES:
        for match in style.finditer(docstring):
            found.setdefault(match["name"], " ".join(match["text"].split()))
    return found
