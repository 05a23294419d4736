"""Words what went wrong, with its line."""

import errno
import socket
import traceback
from typing import Any

FILENAME = "<tool>"
LONGEST_MESSAGE = 2000

NO_NETWORK = "A tool has no network."
NO_FILES = "A tool cannot see the server's files, and cannot write any."
HINTS = {
    errno.ENETDOWN: NO_NETWORK,
    errno.ENOENT: NO_FILES,
    errno.EROFS: NO_FILES,
    errno.EPERM: "A tool cannot start processes, or reach anything outside its own.",
}


class Refusal(Exception):
    """Code or arguments that cannot be used as they are."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class BadSignature(Refusal):
    """A refusal whose line is the function's own."""


def explain(error: BaseException, function: Any) -> dict[str, Any]:
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == FILENAME]
    line = lines[-1] if lines else None
    if isinstance(error, Refusal):
        if isinstance(error, BadSignature) and hasattr(function, "__code__"):
            line = function.__code__.co_firstlineno
        return {"message": str(error)[:LONGEST_MESSAGE], "line": error.line or line}
    text = str(error)
    if isinstance(error, SyntaxError) and error.filename == FILENAME:
        text, line = error.msg, error.lineno
    message = f"{type(error).__name__}: {text[:LONGEST_MESSAGE]}".removesuffix(": ")
    if hint := hint_for(error):
        message = f"{message.removesuffix('.')}. {hint}"
    return {"message": message, "line": line}


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or isinstance(error, OSError) and error.errno == errno.ENOMEM


def hint_for(error: BaseException) -> str | None:
    cause = getattr(error, "reason", error)  # urllib wraps the socket's error
    if isinstance(cause, socket.gaierror):
        return NO_NETWORK
    if isinstance(cause, OSError):
        return HINTS.get(cause.errno or 0)
    if isinstance(error, ModuleNotFoundError):
        return "A tool has only Python's standard library."
    if isinstance(error, RuntimeError) and "start new thread" in str(error):
        return "A tool has at most 16 threads."
    return None
