package role

import "golang.org/x/sys/unix"

// untraceable closes this process's memory and streams to the other processes of its user.
func untraceable() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
