//go:build amd64 || arm64

package confine

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	_ "os/user" // links the C library where cgo is on, as the real binary does
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"
)

const roleVariable = "CONFINE_TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "confined":
		tryEverything()
	case "parent":
		child := inRole("sleeper")
		child.Stdout, child.SysProcAttr = os.Stdout, Attributes()
		runtime.LockOSThread()
		fmt.Println(child.Run())
	case "sleeper":
		fmt.Println("started")
		time.Sleep(2 * time.Minute)
		fmt.Println("survived")
	default:
		os.Exit(m.Run())
	}
}

func inRole(role string) *exec.Cmd {
	cmd := exec.Command(os.Args[0])
	cmd.Env = []string{roleVariable + "=" + role}
	return cmd
}

// tryEverything prints what a confined process can do that it should not.
func tryEverything() {
	parent := os.Getppid()
	if err := Self(512 << 20); err != nil {
		fmt.Println(err)
		return
	}
	_, open := os.Open(os.Args[0])
	_, socket := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	_, fork := syscall.ForkExec(os.Args[0], nil, nil)
	for what, err := range map[string]error{
		"open": open, "socket": socket, "fork": fork,
		"exec":      syscall.Exec(os.Args[0], nil, []string{roleVariable + "=sleeper"}),
		"kill":      syscall.Kill(parent, 0),
		"tgkill":    syscall.Tgkill(parent, parent, 0),
		"setrlimit": syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}),
	} {
		if !errors.Is(err, syscall.ENOSYS) {
			fmt.Println(what, "gave", err)
		}
	}

	// The runtime must still be able to start threads and collect garbage.
	var locked sync.WaitGroup
	for range 4 {
		locked.Go(func() {
			runtime.LockOSThread()
			time.Sleep(10 * time.Millisecond)
		})
	}
	locked.Wait()
	runtime.GC()
	fmt.Print("alive")
}

func TestSelf(t *testing.T) {
	if output, err := inRole("confined").CombinedOutput(); err != nil || string(output) != "alive" {
		t.Errorf("%s (%v)", output, err)
	}
}

func TestChildDiesWithItsParent(t *testing.T) {
	parent := inRole("parent")
	pipe, err := parent.StdoutPipe()
	if err := errors.Join(err, parent.Start()); err != nil {
		t.Fatal(err)
	}
	output := bufio.NewReader(pipe)
	first, _ := output.ReadString('\n')
	if err := parent.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	rest, _ := io.ReadAll(output) // ends when the child, too, has let go of the pipe
	_ = parent.Wait()             // reports the kill
	if got := first + string(rest); got != "started\n" {
		t.Errorf("the child said %q", got)
	}
}
