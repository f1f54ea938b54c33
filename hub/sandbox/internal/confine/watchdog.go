//go:build !(linux && (amd64 || arm64))

package confine

import (
	"fmt"
	"os"
	"runtime/metrics"
	"syscall"
	"time"
)

// Executable names the running program.
func Executable() (string, error) { return os.Executable() }

// Attributes spare a child the terminal's signals.
func Attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// restrict stands in for the kernel: it ends the process when that has grown
// too large or lost its parent.
func restrict(memory int64) error {
	parent := os.Getppid()
	go func() {
		mapped := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
		for range time.Tick(50 * time.Millisecond) {
			if metrics.Read(mapped); mapped[0].Value.Uint64() > uint64(memory) {
				fmt.Fprintln(os.Stderr, "out of memory")
				os.Exit(2)
			}
			if os.Getppid() != parent {
				os.Exit(2)
			}
		}
	}()
	return nil
}
