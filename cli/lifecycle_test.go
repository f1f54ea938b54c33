package cli

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"speedwave/compose/runtime/docker"
	"speedwave/compose/runtime/local"
	"speedwave/workers/redmine/sample"
)

const readIssue = "return (await redmine.getIssue({id: 1})).id"

func (r *rig) addSampleRedmine() {
	r.Helper()
	r.run("worker", "add", "redmine", "--set", "host_url="+r.serve(sample.Handler(sampleKey)).URL, r.secret("api_key", sampleKey))
}

// sibling returns another project in the same home.
func (r *rig) sibling() *rig {
	other := newRig(r.T, r.runtime)
	other.Home, other.env = r.Home, append(other.env, "SPEEDWAVE_HOME="+string(r.Home))
	return other
}

// hostProcesses returns the ids of the project's supervisor and of its children by name.
func (r *rig) hostProcesses() (supervisor int, children map[string]int) {
	r.Helper()
	var report struct {
		PID       int
		Processes map[string]struct{ PID int }
	}
	data, err := os.ReadFile(r.Path("generated", "run", "report.json"))
	if err != nil {
		r.Fatal(err)
	}
	r.decode(string(data), &report)
	children = map[string]int{}
	for name, process := range report.Processes {
		children[name] = process.PID
	}
	return report.PID, children
}

func (r *rig) kill(pid int) {
	r.Helper()
	if pid <= 1 || syscall.Kill(pid, syscall.SIGKILL) != nil {
		r.Fatalf("cannot kill process %d", pid)
	}
}

func TestUpsOfOneProjectTakeTurnsAndProjectsRunSideBySide(t *testing.T) {
	inBothRuntimes(t, func(r *rig) {
		other := r.sibling()
		r.addSampleRedmine()
		outputs := make([]string, 3)
		var all sync.WaitGroup
		for i, one := range []*rig{r, r, other} {
			all.Go(func() {
				stdout, stderr, code := one.try(one.upArgs()...)
				if outputs[i] = stdout; code != 0 {
					r.Errorf("up failed: %s", stderr)
				}
			})
		}
		all.Wait()
		if outputs[0] != outputs[1] || r.status().HubURL == other.status().HubURL {
			r.Errorf("want one stack for the first two and another for the third, got %q", outputs)
		}
		r.returns("1", readIssue)
		other.returns("undefined", "return typeof redmine")
		other.run("down")
		r.returns("1", readIssue)
	})
}

func TestAPortInUseIsNamedAndNotRemembered(t *testing.T) {
	inBothRuntimes(t, func(r *rig) {
		before := r.up()
		taken, _ := url.Parse(r.serve(http.NotFoundHandler()).URL)
		r.fails("port "+taken.Port()+" is in use", "up", "--port", taken.Port())
		if after := r.status(); !after.Running || after.HubURL != before.HubURL {
			r.Errorf("the failed up changed the stack: %+v", after)
		}
	})
}

func TestTheFirstPortIs4000OrTheNextFreeOne(t *testing.T) {
	needEngine(t) // for its network namespace, in which no other program holds these ports
	r := newRig(t, local.Name)
	holder, err := net.Listen("tcp", "127.0.0.1:4000")
	if err != nil {
		t.Fatal(err)
	}
	other := r.sibling()
	up := []string{"up", "--runtime", "local", "--provider-url", "http://127.0.0.1:9"}
	r.run(up...)
	r.run("down")
	holder.Close()
	other.run(up...)
	r.run(up...)
	if first, second := r.status().HubURL, other.status().HubURL; !strings.Contains(first, ":4001/") || !strings.Contains(second, ":4000/") {
		t.Errorf("got %s and %s, want ports 4001 and 4000", first, second)
	}

	other.run("down")
	fresh := newRig(t, local.Name)
	t.Cleanup(func() { fresh.try("down", "demo") })
	fresh.mentions(fresh.run("demo", "--runtime", "local"), ":4000/")
	fresh.run("down", "demo")
	fresh.mentions(fresh.run(up...), ":4000/")
	fresh.run("demo", "--runtime", "local")
}

func TestAKilledProcessComesBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, local.Name)
	r.addSampleRedmine()
	r.up()
	for _, name := range []string{"worker_redmine", "hub"} {
		_, before := r.hostProcesses()
		r.kill(before[name])
		r.eventually(name+" is back", func() bool {
			_, now := r.hostProcesses()
			stdout, _, _ := r.try("exec", readIssue)
			return now[name] != before[name] && stdout == "1"
		})
	}
}

func TestALostBridgeIsShownAndStartedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, docker.Name)
	r.run("worker", "add", "os")
	r.up()
	const list = `return (await os.listEvents({start: "2027-01-01", end: "2027-01-02"})).length`
	for _, restart := range [][]string{{"up"}, {"run", "true"}} {
		r.returns("0", list)
		supervisor, _ := r.hostProcesses()
		r.kill(supervisor)
		r.eventually("calls fail", func() bool {
			stdout, _, _ := r.try("exec", list)
			return strings.Contains(stdout, "WORKER_UNAVAILABLE")
		})
		if status := r.status(); status.Services["bridge"] != "stopped" || !strings.Contains(strings.Join(status.Warnings, "\n"), "not running: bridge") {
			t.Fatalf("status does not show the bridge: %+v", status)
		}
		r.run(restart...)
	}
	r.returns("0", list)
}

func TestNoProcessOutlivesItsSupervisorOrSeesTheUsersShell(t *testing.T) {
	t.Parallel()
	r := newRig(t, local.Name)
	r.env = append(r.env, "REDMINE_KEY_IN_THE_SHELL="+sampleKey)
	r.addSampleRedmine()
	r.up()
	supervisor, children := r.hostProcesses()
	state := func(pid int) string {
		output, _ := exec.Command("ps", "eww", "-o", "stat=,command=", "-p", strconv.Itoa(pid)).Output()
		return strings.TrimSpace(string(output))
	}
	for name, pid := range children {
		if seen := state(pid); !strings.Contains(seen, "PATH=") || strings.Contains(seen, sampleKey) {
			t.Errorf("%s should have a PATH and no credential: %s", name, seen)
		}
	}
	r.kill(supervisor)
	for name, pid := range children {
		r.eventually(fmt.Sprint(name, " has ended"), func() bool { return state(pid) == "" || state(pid)[0] == 'Z' })
	}
	r.up()
	r.returns("1", readIssue)
}

func TestAScriptThatDownInterruptsStillReportsItsWrites(t *testing.T) {
	t.Parallel()
	r := newRig(t, local.Name)
	r.run("worker", "add", "third", "--url", r.serve(serveMCP(thirdParty())).URL)
	r.up()
	answer := make(chan string)
	go func() {
		stdout, stderr, _ := r.try("exec", "await third.saveNote({}); await sleep(50000)")
		answer <- stdout + stderr
	}()
	r.eventually("the write is done", func() bool { return strings.Contains(r.run("audit", "tail", "--json"), `"event":"result"`) })
	r.run("down")
	if got := <-answer; !strings.Contains(got, "The hub is stopping") || !strings.Contains(got, `{"tool":"third.saveNote","outcome":"done"}`) {
		t.Errorf("got %s", got)
	}
	r.run("audit", "verify")
}

func TestUpMendsFoldersThatWereDeletedUnderARunningStack(t *testing.T) {
	inBothRuntimes(t, func(r *rig) {
		r.addSampleRedmine()
		r.up()
		if err := os.RemoveAll(r.AuditDir()); err != nil {
			r.Fatal(err)
		}
		r.mentions(r.run("status"), r.AuditDir()+" is gone")
		r.up()
		r.returns("1", readIssue)
		r.mentions(r.run("audit", "tail"), "redmine.getIssue")
	})
}

func TestAReaderThatLeavesDoesNotCutAChangeShort(t *testing.T) {
	t.Parallel()
	r := newRig(t, local.Name)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	add := r.command("worker", "add", "os")
	add.Stderr = writer
	_ = add.Run() // the closing note may still end it
	r.mentions(r.run("worker", "list"), "built-in os")
}
