//go:build !linux

package engine

import "golang.org/x/sys/unix"

// Only Linux has a stable interface for raw system calls.
var (
	pollBriefly  = poll
	readBriefly  = unix.Read
	writeBriefly = unix.Write
)
