package sandbox

import (
	"encoding/binary"
	"slices"
	"strings"
	"syscall"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
)

// harmless is what Python needs to compute, import, keep time and run threads and asyncio.
// None of it starts a process or, given refuseSharedMemory, stores data outside the address
// space, as memory files would. So the limit on that space is the limit on the run.
const harmless = `
	brk mmap munmap mremap mprotect madvise
	open openat close close_range read readv pread64 write writev lseek ioctl dup dup2 dup3
	stat lstat fstat newfstatat fstatat statx access faccessat faccessat2 readlink readlinkat getdents64 getcwd
	clock_gettime clock_getres gettimeofday time times getrusage nanosleep clock_nanosleep
	futex set_robust_list rseq sched_yield sched_getaffinity exit exit_group restart_syscall
	rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack alarm setitimer pause tgkill
	socketpair getsockname sendto recvfrom poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait
	getpid gettid getuid geteuid getgid getegid getpriority getrandom uname`

// systemCallFilter returns a seccomp program that refuses every other call.
func systemCallFilter() ([]byte, error) {
	machine, err := arch.GetInfo("")
	if err != nil {
		return nil, err
	}
	known := func(names string) []string {
		return slices.DeleteFunc(strings.Fields(names), func(name string) bool { _, ok := machine.SyscallNames[name]; return !ok })
	}
	fail := func(errno syscall.Errno) seccomp.Action { return seccomp.ActionErrno | seccomp.Action(errno) }
	policy := seccomp.Policy{DefaultAction: seccomp.ActionErrno, Syscalls: []seccomp.SyscallGroup{
		{Names: known(harmless), Action: seccomp.ActionAllow},
		{Names: known("socket"), Action: fail(syscall.ENETDOWN)},
		{Names: known("mkdir mkdirat unlink unlinkat rename renameat renameat2"), Action: fail(syscall.EROFS)},
		{Names: known("clone3"), Action: fail(syscall.ENOSYS)}, // its flags cannot be read here; the C library falls back to clone
		// Last, because the assembler does not load the call's number again after a condition.
		{Action: seccomp.ActionAllow, NamesWithCondtions: []seccomp.NameWithConditions{
			{Name: "clone", Conditions: []seccomp.Condition{{Argument: 0, Operation: seccomp.BitsSet, Value: syscall.CLONE_THREAD}}},
		}},
	}}
	instructions, err := policy.Assemble()
	if err != nil {
		return nil, err
	}
	raw, err := bpf.Assemble(append(refuseSharedMemory(machine, fail(syscall.EPERM)), instructions...))
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.NativeEndian, raw)
}

// refuseSharedMemory goes ahead of the policy, which has room for only one condition. A shared
// anonymous mapping keeps all its pages while any one is mapped, and so would escape the limit.
func refuseSharedMemory(machine *arch.Info, refusal seccomp.Action) []bpf.Instruction {
	const number, flags = 0, 16 + 3*8 // their offsets in struct seccomp_data
	const shared = syscall.MAP_SHARED | syscall.MAP_ANONYMOUS
	return []bpf.Instruction{
		bpf.LoadAbsolute{Off: number, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: uint32(machine.SyscallNames["mmap"]), SkipTrue: 4},
		bpf.LoadAbsolute{Off: flags, Size: 4},
		bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: shared},
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: shared, SkipTrue: 1},
		bpf.RetConstant{Val: uint32(refusal)},
	}
}
