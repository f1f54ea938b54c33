//go:build amd64 || arm64

package confine

import (
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Executable names the running program, even after an upgrade replaced its file.
func Executable() (string, error) { return "/proc/self/exe", nil }

// Attributes make a child die with its parent, and spare it the terminal's signals.
func Attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func restrict(memory int64) error {
	// These three only improve matters, and some kernels refuse them: die before
	// the hub when memory runs out, show a name in ps, take large results in few reads.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	_ = os.WriteFile("/proc/self/comm", []byte("speedwave-js"), 0)
	_, _ = unix.FcntlInt(0, unix.F_SETPIPE_SZ, 256<<10)

	if err := closeInherited(); err != nil {
		return fmt.Errorf("closing descriptors: %w", err)
	}
	if err := capMemory(uint64(memory)); err != nil {
		return fmt.Errorf("capping memory: %w", err)
	}
	if err := filterSystemCalls(); err != nil {
		return fmt.Errorf("installing the seccomp filter: %w", err)
	}
	return nil
}

// closeInherited closes what the hub itself inherited and so passed on. Those
// are the descriptors without close-on-exec, which Go sets on its own.
func closeInherited() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd) // the descriptor is gone even on an error
		}
	}
	return err
}

func capMemory(memory uint64) error {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var reservedPages uint64
	if _, err := fmt.Sscan(string(statm), &reservedPages); err != nil {
		return err
	}
	limits := map[int]uint64{unix.RLIMIT_CORE: 0}
	if !raceDetector {
		limits[unix.RLIMIT_DATA] = memory
		// Go maps memory over a reservation, which the data limit notices one
		// allocation late. The address space limit stops that one, and leaves
		// room for what the C library reserves for each thread.
		limits[unix.RLIMIT_AS] = reservedPages*uint64(os.Getpagesize()) + memory + 256<<20
	}
	for resource, most := range limits {
		var limit unix.Rlimit
		if err := unix.Getrlimit(resource, &limit); err != nil {
			return err
		}
		most = min(most, limit.Max)
		if err := unix.Setrlimit(resource, &unix.Rlimit{Cur: most, Max: most}); err != nil {
			return err
		}
	}
	return nil
}
