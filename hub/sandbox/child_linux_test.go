package sandbox

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"speedwave/hub/internal/fault"
)

// idleChild returns the folder in /proc of the only child of this process. Its
// callers must not be parallel tests.
func idleChild(t *testing.T, pool *Pool) (pid int, folder string) {
	t.Helper()
	var pids []string
	eventually(t, "there is one idle child", func() bool {
		pids = nil
		statuses, _ := filepath.Glob("/proc/[0-9]*/status")
		for _, path := range statuses {
			if status, _ := os.ReadFile(path); strings.Contains(string(status), "\nPPid:\t"+strconv.Itoa(os.Getpid())+"\n") {
				pids = append(pids, filepath.Base(filepath.Dir(path)))
			}
		}
		return len(pool.idleChildren()) == 1 && len(pids) == 1
	})
	pid, _ = strconv.Atoi(pids[0])
	return pid, "/proc/" + pids[0]
}

func TestChildIsConfined(t *testing.T) {
	inherited, err := syscall.Open("testdata", syscall.O_RDONLY, 0) // without close-on-exec
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(inherited)
	pool := newTestPool(t)
	idleChild(t, pool)
	mustReturn(t, pool, nil, "1", "1")
	_, folder := idleChild(t, pool)

	for file, want := range map[string]string{"status": "Seccomp:\t2", "oom_score_adj": "1000", "comm": "speedwave-js"} {
		if got, err := os.ReadFile(filepath.Join(folder, file)); !strings.Contains(string(got), want) {
			t.Errorf("%s is %q (%v), and lacks %q", file, got, err, want)
		}
	}
	if environment, err := os.ReadFile(folder + "/environ"); err != nil || len(environment) > 0 {
		t.Errorf("the environment is %q (%v)", environment, err)
	}
	descriptors, _ := filepath.Glob(folder + "/fd/*")
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); strings.HasSuffix(target, "testdata") {
			t.Errorf("the child holds %s", target)
		}
	}
}

func TestChildKilledWhileIdleCostsNoScript(t *testing.T) {
	pool := newTestPool(t)
	pid, folder := idleChild(t, pool)
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the child is reaped", func() bool { _, err := os.Stat(folder); return err != nil })
	mustReturn(t, pool, nil, "1", "1")
}

func TestChildKilledAtWorkIsNotRetried(t *testing.T) {
	pool, host := newTestPool(t), &testHost{started: make(chan struct{})}
	pid, _ := idleChild(t, pool)
	go func() {
		<-host.started
		_ = syscall.Kill(pid, syscall.SIGKILL) // the script's failure shows that it worked
	}()
	_, failure := run(t, pool, host, "await fx.record({}); await fx.slow(); await sleep(1e9)")
	if failure == nil || failure.Code != fault.Busy || len(host.recorded) != 1 {
		t.Errorf("got %v after %d writes", failure, len(host.recorded))
	}
	mustReturn(t, pool, nil, "1", "1")
}
