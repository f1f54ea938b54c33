package engine

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These are raw system calls; see briefWait.

func pollBriefly(fd int, patience time.Duration) (int, error) {
	watched, timeout := unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}, unix.NsecToTimespec(int64(patience))
	return outcome(unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&watched)), 1, uintptr(unsafe.Pointer(&timeout)), 0, 0, 0))
}

func readBriefly(fd int, b []byte) (int, error) {
	return outcome(unix.RawSyscall(unix.SYS_READ, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b))))
}

func writeBriefly(fd int, b []byte) (int, error) {
	return outcome(unix.RawSyscall(unix.SYS_WRITE, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b))))
}

func outcome(n, _ uintptr, errno unix.Errno) (int, error) {
	if errno != 0 {
		return -1, errno
	}
	return int(n), nil
}
