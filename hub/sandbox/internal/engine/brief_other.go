//go:build !linux

package engine

import "golang.org/x/sys/unix"

// Only Linux has a stable way past the Go scheduler.
var (
	pollBriefly  = poll
	readBriefly  = unix.Read
	writeBriefly = unix.Write
)
