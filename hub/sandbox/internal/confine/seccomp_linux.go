//go:build amd64 || arm64

package confine

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// allowed are the system calls of the Go runtime, and of the C library's
// threads in a dynamically linked build.
var allowed = [...]uint32{
	// The pipes, and waiting.
	unix.SYS_READ, unix.SYS_WRITE, unix.SYS_PPOLL, unix.SYS_FUTEX, unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP,
	unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_CREATE1, unix.SYS_EVENTFD2, unix.SYS_SCHED_YIELD,
	// Memory.
	unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MADVISE, unix.SYS_MPROTECT, unix.SYS_BRK,
	// Threads and their signals.
	unix.SYS_RT_SIGRETURN, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGACTION, unix.SYS_SIGALTSTACK, unix.SYS_RESTART_SYSCALL,
	unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_SET_ROBUST_LIST, unix.SYS_RSEQ, unix.SYS_SCHED_GETAFFINITY,
	unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
	// Time and chance.
	unix.SYS_CLOCK_GETTIME, unix.SYS_GETTIMEOFDAY, unix.SYS_GETRANDOM,
}

// filter returns the program. It is written out here because the seccomp
// libraries build their tables of names at start-up, in every role of this binary.
func filter() []unix.SockFilter {
	const numberAt, archAt, firstArgumentAt = 0, 4, 16 // offsets in struct seccomp_data
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	unless := func(test uint16, value uint32, skip uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: skip}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}
	// "Not implemented" makes the C library fall back from clone3, whose flags
	// a filter cannot read, to clone.
	refuse := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}

	arch := uint32(unix.AUDIT_ARCH_X86_64)
	if runtime.GOARCH == "arm64" {
		arch = unix.AUDIT_ARCH_AARCH64
	}
	program := []unix.SockFilter{load(archAt), {Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: arch, Jt: 1}, refuse, load(numberAt)}
	for _, number := range allowed {
		program = append(program, unless(unix.BPF_JEQ, number, 1), allow)
	}
	if runtime.GOARCH == "amd64" {
		const archPrctl = 158 // gives a new thread its local storage
		program = append(program, unless(unix.BPF_JEQ, archPrctl, 1), allow)
	}
	return append(program,
		// New threads, but no new process.
		unless(unix.BPF_JEQ, unix.SYS_CLONE, 4), load(firstArgumentAt), unless(unix.BPF_JSET, unix.CLONE_THREAD, 1), allow, refuse,
		// Signals to its own threads only.
		unless(unix.BPF_JEQ, unix.SYS_TGKILL, 3), load(firstArgumentAt), unless(unix.BPF_JEQ, uint32(os.Getpid()), 1), allow,
		refuse,
	)
}

func filterSystemCalls() error {
	// Both calls must come from one thread; the kernel then copies them to the rest.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := filter()
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	thread, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return errno
	}
	if thread != 0 {
		return fmt.Errorf("thread %d did not take it", thread)
	}
	return nil
}
