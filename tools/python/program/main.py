"""Reads a tool's code, and describes or calls its function. This runs only in the sandbox."""

import dataclasses
import datetime
import decimal
import enum
import inspect
import json
import mmap
import numbers
import sys
from collections.abc import Iterator, MappingView
from typing import Any

from failures import Refusal, explain, is_out_of_memory
from shapes import parameters_of
from source import find_tool, load, tidy

if hasattr(sys, "set_int_max_str_digits"):
    sys.set_int_max_str_digits(0)  # the time limit bounds the work


def handle(request: bytes) -> bytes:
    answer: dict[str, Any] = {}
    function = None
    reserve = mmap.mmap(-1, 4 << 20, mmap.MAP_PRIVATE)  # room to report that the memory is full
    try:
        if request:
            job = json.loads(request)
            code, tree = tidy(job["code"])
            name = find_tool(tree)
            named = {"code": code.strip("\n") + "\n", "name": name}
            if job.get("parse_only"):
                return encode(named)
            function = load(tree)[name]
            description, parameters = parameters_of(function, name)
            if job["describe"]:
                schema = json.dumps(parameters.schema, ensure_ascii=False, separators=(",", ":"))
                answer = named | {"description": description, "schema_json": schema}
            if "arguments" in job:
                answer["result"] = call(function, parameters.read(parse(job["arguments"]), ""))
    except BaseException as error:
        reserve.close()
        answer |= {"error": explain(error, function), "out_of_memory": is_out_of_memory(error)}
    return encode(answer)


def encode(answer: dict[str, Any]) -> bytes:
    return json.dumps(answer, ensure_ascii=False).encode(errors="replace")


def parse(arguments: str) -> Any:
    try:
        return json.loads(arguments, parse_float=decimal.Decimal)  # so that 1e30 is an exact integer
    except ValueError as error:
        raise Refusal(f"The arguments are not valid JSON: {error}.") from None


def call(function: Any, arguments: dict[str, Any]) -> str:
    result = function(**arguments)
    if inspect.iscoroutine(result):
        import asyncio

        result = asyncio.run(result)
    if isinstance(result, enum.Enum):
        result = result.value
    if result is None or isinstance(result, str):
        return result or ""
    return json.dumps(result, ensure_ascii=False, default=as_json)


def as_json(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, (set, frozenset, range, Iterator, MappingView)):
        return list(value)
    if isinstance(value, (numbers.Number, datetime.timedelta)) or type(value).__module__ == "uuid":
        return str(value)
    raise Refusal(f"The tool returned a value of type {type(value).__name__}, which is neither text nor JSON.")


# A rehearsal, so that each run inherits compiled patterns and filled caches.
handle(json.dumps({"code": "def f(a: list[int]):\n 'F.'\n return a", "describe": True, "arguments": '{"a":[1]}'}).encode())
