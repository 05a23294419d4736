"""Turns a signature into a JSON Schema, and JSON into the values that the signature asks for."""

import dataclasses
import enum
import inspect
import json
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple, NoReturn

from docstring import describe_parameters
from failures import BadSignature, Refusal

SUPPORTED = "str, int, float, bool, list, dict, Optional, a union, Literal, an Enum, a dataclass or a TypedDict"
OPTIONAL, REQUIRED = object(), inspect.Parameter.empty


class Shape(NamedTuple):
    schema: dict[str, Any]
    read: Callable[[Any, str], Any]  # takes a JSON value, and its path for errors


class Member(NamedTuple):
    hint: Any
    default: Any  # or REQUIRED, or OPTIONAL where there is none to show
    description: str = ""


def parameters_of(function: Any, name: str) -> tuple[str, Shape]:
    """Returns a function's description, and the shape of its arguments."""
    description = inspect.getdoc(function)
    if not description or not callable(function):
        raise Refusal(f"{name} is no longer a function with a docstring. A decorator must use functools.wraps.")
    hints, notes, members = hints_of(function), describe_parameters(description), {}
    for key, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise BadSignature(f"A tool is called with named arguments, so {key} cannot be {parameter.kind.description}.")
        if key not in hints:
            raise BadSignature(f"The parameter {key} needs a type, such as {key}: str.")
        hint = hints[key] | None if parameter.default is None and isinstance(hints[key], type) else hints[key]
        members[key] = Member(hint, parameter.default, notes.get(key, ""))
    return description, record(members, dict, "", ())


def hints_of(owner: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner, include_extras=True)
    except NameError as error:
        raise BadSignature(f"A type of {owner.__name__} is unknown: {error}.") from None


def shape_of(hint: Any, where: str, within: tuple[type, ...]) -> Shape:
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is Annotated or is_marked(hint, "Required") or is_marked(hint, "NotRequired"):
        inner = shape_of(arguments[0], where, within)
        return Shape(inner.schema | {"description": note for note in arguments[1:] if isinstance(note, str)}, inner.read)
    if hint is Any:
        return Shape({}, lambda value, _: plain(value))
    if origin in SCALARS:
        return scalar(origin)
    if origin is Literal:
        return choice([(value.value if isinstance(value, enum.Enum) else value, value) for value in arguments], where)
    if isinstance(origin, enum.EnumMeta):
        return choice([(member.value, member) for member in hint], where)
    if origin in (typing.Union, types.UnionType):
        return union([shape_of(option, where, within) for option in arguments])
    if origin in (list, Sequence):
        return array(shape_of(arguments[0] if arguments else Any, where, within))
    if origin in (dict, Mapping):
        if arguments and arguments[0] not in (str, Any):
            raise BadSignature(f"The keys of {where} must be str, as in JSON.")
        return mapping(shape_of(arguments[1] if arguments else Any, where, within))
    if hint in within:
        raise BadSignature(f"{hint.__name__} contains itself, which a tool's schema cannot.")
    if dataclasses.is_dataclass(hint) or typing.is_typeddict(hint):
        return record(members_of(hint), hint, where + ".", (*within, hint))
    raise BadSignature(f"{where} has the type {inspect.formatannotation(hint)}. Use {SUPPORTED}.")


def is_marked(hint: Any, mark: str) -> bool:
    return typing.get_origin(hint) is getattr(typing, mark, mark)  # Python 3.10 has neither


def members_of(cls: Any) -> dict[str, Member]:
    hints = hints_of(cls)
    if typing.is_typeddict(cls):
        required = {key for key, hint in hints.items() if key in cls.__required_keys__ or is_marked(hint, "Required")}
        return {
            key: Member(hint, REQUIRED if key in required and not is_marked(hint, "NotRequired") else OPTIONAL)
            for key, hint in hints.items()
        }
    return {key: Member(hints[key], parameter.default) for key, parameter in inspect.signature(cls).parameters.items()}


SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", types.NoneType: "null"}


def scalar(kind: Any) -> Shape:
    def read(value: Any, path: str) -> Any:
        if type(value) is kind:
            return value
        if type(value) in (int, Decimal) and (kind is float or kind is int and value == int(value)):
            return kind(value)
        mismatch(path, f"of type {SCALARS[kind]}")

    return Shape({"type": SCALARS[kind]}, read)


def choice(options: list[tuple[Any, Any]], where: str) -> Shape:
    """Each option is a JSON value, and what the function gets for it."""
    values = [value for value, _ in options]
    kinds = {SCALARS.get(type(value)) for value in values}
    if not values or None in kinds:
        raise BadSignature(f"The choices of {where} must be strings, numbers or booleans.")

    def read(given: Any, path: str) -> Any:
        for value, meaning in options:
            if value == plain(given) and isinstance(value, bool) == isinstance(given, bool):
                return meaning
        mismatch(path, f"one of {json.dumps(values)}")

    return Shape(({"type": kinds.pop()} if len(kinds) == 1 else {}) | {"enum": values}, read)


def union(options: list[Shape]) -> Shape:
    def read(value: Any, path: str) -> Any:
        refusals = []
        # A whole number stays exact even where float is named first.
        for option in sorted(options, key=lambda option: option.schema.get("type") == "number"):
            try:
                return option.read(value, path)
            except Refusal as refusal:
                refusals.append(refusal)
        raise next((r for r in refusals if not str(r).endswith("null.")), refusals[0])

    return Shape({"anyOf": [option.schema for option in options]}, read)


def array(item: Shape) -> Shape:
    def read(value: Any, path: str) -> list[Any]:
        if not isinstance(value, list):
            mismatch(path, "an array")
        return [item.read(each, f"{path}[{i}]") for i, each in enumerate(value)]

    return Shape({"type": "array", "items": item.schema}, read)


def mapping(item: Shape) -> Shape:
    def read(value: Any, path: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            mismatch(path, "an object")
        return {key: item.read(each, f"{path}.{key}") for key, each in value.items()}

    return Shape({"type": "object", "additionalProperties": item.schema or True}, read)


def record(members: dict[str, Member], build: Any, prefix: str, within: tuple[type, ...]) -> Shape:
    shapes = {key: shape_of(member.hint, prefix + key, within) for key, member in members.items()}
    required = [key for key, member in members.items() if member.default is REQUIRED]

    def read(value: Any, path: str) -> Any:
        if not isinstance(value, dict):
            mismatch(path, "an object")
        path = path and path + "."
        for key in value.keys() - shapes.keys():
            raise Refusal(f"There is no argument {path}{key}.")
        for key in required:
            if key not in value:
                raise Refusal(f"The argument {path}{key} is missing.")
        return build(**{key: shapes[key].read(each, path + key) for key, each in value.items()})

    properties = {key: notes_on(member) | shapes[key].schema for key, member in members.items()}
    return Shape({"type": "object", "properties": properties, "required": required, "additionalProperties": False}, read)


def notes_on(member: Member) -> dict[str, Any]:
    notes: dict[str, Any] = {"description": member.description} if member.description else {}
    default = member.default.value if isinstance(member.default, enum.Enum) else member.default
    try:
        json.dumps(default, allow_nan=False)
    except (TypeError, ValueError):
        return notes
    return notes | {"default": default}


def plain(value: Any) -> Any:
    if isinstance(value, list):
        return [plain(each) for each in value]
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return float(value) if isinstance(value, Decimal) else value


def mismatch(path: str, expected: str) -> NoReturn:
    raise Refusal(f"The argument {path} must be {expected}." if path else "The arguments must be a JSON object.")
