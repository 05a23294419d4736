"""The first process in the sandbox. It forks a fresh, confined process for each run.

It never reads a request or an answer: the server sends it each run's own pipes. So
nothing of one run is in the memory that the next begins with.
"""

import _thread
import ctypes
import gc
import os
import resource
import signal
import socket
import struct
import sys
import traceback
from collections.abc import Callable
from typing import NoReturn

ANSWER_FD = 3
MOST_FILES = 16  # which also bounds the kernel's socket buffers
MOST_THREADS = 16
THREAD_STACK = 1 << 20
NICENESS = 10  # a tenth of the weight of the server's threads
PR_SET_SECCOMP, SECCOMP_MODE_FILTER = 22, 2


class Confinement:
    """What a run's process gives up, for good, before it reads its request."""

    def __init__(self, memory: int, seconds: int, program: bytes) -> None:
        self.limits = {
            resource.RLIMIT_AS: memory,
            resource.RLIMIT_CPU: seconds,
            resource.RLIMIT_NOFILE: MOST_FILES,
            resource.RLIMIT_NPROC: MOST_THREADS + 2,
            resource.RLIMIT_FSIZE: 0,
            resource.RLIMIT_CORE: 0,
        }
        self.program = ctypes.create_string_buffer(program)
        self.sock_fprog = struct.pack("HP", len(program) // 8, ctypes.addressof(self.program))
        self.prctl = ctypes.CDLL(None, use_errno=True).prctl
        self.prctl.argtypes = [ctypes.c_int, ctypes.c_ulong, ctypes.c_char_p]

    def apply(self) -> None:
        for kind, limit in self.limits.items():
            hard = resource.getrlimit(kind)[1]
            allowed = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
            resource.setrlimit(kind, (allowed, allowed))
        os.nice(NICENESS)
        if self.prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, self.sock_fprog) != 0:
            raise OSError(ctypes.get_errno(), "the kernel refused the system call filter")


def run(pipes: list[int], confinement: Confinement, handle: Callable[[bytes], bytes]) -> NoReturn:
    try:
        request, printed, answer = pipes
        for source, target in (request, 0), (printed, 1), (printed, 2), (answer, ANSWER_FD):
            os.dup2(source, target)
        os.closerange(ANSWER_FD + 1, max(*pipes, MOST_FILES) + 1)
        confinement.apply()
        with open(ANSWER_FD, "wb") as out:
            out.write(handle(sys.stdin.buffer.read()))
        os.closerange(1, ANSWER_FD)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def serve() -> None:
    if sys.version_info < (3, 10):
        sys.exit(f"Python 3.10 or later is needed, and this is {sys.version.split()[0]}")
    sys.path.append("/program")
    from main import handle

    _thread.stack_size(THREAD_STACK)
    confinement = Confinement(int(sys.argv[1]), int(sys.argv[2]), bytes.fromhex(sys.argv[3]))
    control = socket.socket(fileno=os.dup(0))  # descriptor 3, which a run's answer replaces
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # with no handlers, process 1 takes no signal from a run
    gc.freeze()  # or each run's collector would copy these pages
    control.send(b"\0")
    while pipes := socket.recv_fds(control, 1, 3)[1]:
        if (pid := os.fork()) == 0:
            control.detach()
            run(pipes, confinement, handle)
        for pipe in pipes:
            os.close(pipe)
        if not control.recv(1):  # the server is gone, and all that is in the sandbox ends with this process
            return
        os.kill(pid, signal.SIGKILL)
        control.send(struct.pack("!H", os.waitpid(pid, 0)[1]))


serve()
