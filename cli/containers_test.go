package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"

	"speedwave/compose/runtime/docker"
	"speedwave/workers/redmine/sample"
)

// containers returns the ends of the names of the project's containers.
func (r *rig) containers() []string {
	r.Helper()
	all, err := r.engine().ContainerList(r.Context(), container.ListOptions{All: true})
	if err != nil {
		r.Fatal(err)
	}
	var names []string
	for _, c := range all {
		if name, ours := strings.CutPrefix(strings.Join(c.Names, ""), "/"+r.containerName("")); ours {
			names = append(names, name)
		}
	}
	return names
}

// containerIDs returns the id and start time of each.
func (r *rig) containerIDs() map[string]string {
	r.Helper()
	ids := map[string]string{}
	for _, name := range r.containers() {
		found := r.inspect(name)
		ids[name] = found.ID + found.State.StartedAt
	}
	return ids
}

func changed(before, after map[string]string) string {
	var names []string
	for _, ids := range []map[string]string{before, after} {
		for name := range ids {
			if before[name] != after[name] {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

func TestOnlyWhatDiffersIsChanged(t *testing.T) {
	t.Parallel()
	r := newRig(t, docker.Name)
	r.up()
	stop := func() {
		if err := r.engine().ContainerStop(t.Context(), r.containerName("gate"), container.StopOptions{}); err != nil {
			t.Fatal(err)
		}
		r.run("up")
	}
	for _, step := range []struct {
		name, touches string
		do            func()
	}{
		{"a second up", "", func() { r.run("up") }},
		{"a new worker", "mcp_redmine", r.addSampleRedmine},
		{"a new host", "", func() { r.run("worker", "set", "redmine", "--allow-host", "files.example.com", "--read-only") }},
		{"a new setting", "mcp_redmine", func() { r.run("worker", "set", "redmine", "--set", "default_project=speedwave") }},
		{"a new provider", "", func() { r.run("up", "--provider-url", "http://127.0.0.1:19") }},
		{"a stopped container", "gate", stop},
	} {
		before := r.containerIDs()
		step.do()
		if got := changed(before, r.containerIDs()); got != step.touches {
			t.Errorf("%s touched %q, want %q", step.name, got, step.touches)
		}
		if _, added := r.containerIDs()["mcp_redmine"]; added {
			r.returns("1", readIssue)
		}
	}

	before := r.containerIDs()
	r.run("worker", "remove", "redmine")
	if got, networks := changed(before, r.containerIDs()), r.networks(); got != "mcp_redmine" || networks != "edge hub proxy" {
		t.Errorf("removing a worker touched %q, and left the networks %q", got, networks)
	}
	r.run("down")
	if containers, networks := r.containerIDs(), r.networks(); len(containers) > 0 || networks != "" {
		t.Errorf("down left %v and %q", containers, networks)
	}
}

func (r *rig) networks() string {
	r.Helper()
	all, err := r.engine().NetworkList(r.Context(), network.ListOptions{})
	if err != nil {
		r.Fatal(err)
	}
	var names []string
	for _, n := range all {
		if name, ours := strings.CutPrefix(n.Name, r.containerName("")); ours {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestAnInterruptedUpIsCompletedByTheNext(t *testing.T) {
	t.Parallel()
	r := newRig(t, docker.Name)
	r.addSampleRedmine()
	for _, moment := range []func() bool{func() bool { return r.networks() != "" }, func() bool { return len(r.containers()) > 0 }} {
		up := r.command(r.upArgs()...)
		stderr, _ := up.StderrPipe()
		if err := up.Start(); err != nil {
			t.Fatal(err)
		}
		for lines := bufio.NewScanner(stderr); lines.Scan() && !strings.Contains(lines.Text(), "Starting containers"); {
			t.Log(lines.Text())
		}
		r.eventually("up is under way", moment)
		_ = up.Process.Kill()
		_ = up.Wait()
		r.up()
		r.returns("1", readIssue)
		r.run("down")
	}
}

func TestUpRemovesASecondNetworkOfTheSameName(t *testing.T) {
	t.Parallel()
	r := newRig(t, docker.Name)
	r.addSampleRedmine()
	r.up()
	networks := r.networks()
	original, err := r.engine().NetworkInspect(t.Context(), r.containerName("hub"), network.InspectOptions{})
	if err != nil {
		t.Fatal(err)
	}
	// The API client would ask the engine to refuse it.
	request, _ := json.Marshal(network.CreateRequest{Name: original.Name, CreateOptions: network.CreateOptions{
		Labels: original.Labels, Internal: true, IPAM: &network.IPAM{Config: []network.IPAMConfig{{Subnet: "10.250.77.0/29"}}},
	}})
	response, err := r.engine().HTTPClient().Post("http://engine/networks/create", "application/json", bytes.NewReader(request))
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if response.StatusCode == http.StatusConflict {
		t.Skip("this engine allows no second network of a name")
	} else if r.networks() == networks {
		t.Fatalf("the engine made no second network: %s", response.Status)
	}
	r.up()
	r.returns("1", readIssue)
	if got := r.networks(); got != networks {
		t.Errorf("the networks are %q, want %q", got, networks)
	}
}

func TestSwitchingTheRuntimeStopsTheOtherAndKeepsTokensValid(t *testing.T) {
	t.Parallel()
	r := newRig(t, docker.Name)
	r.run("worker", "add", "third", "--url", r.serve(serveMCP(thirdParty())).URL)
	const masked = `return (await third.echo({to: "kim@example.com"})).to`
	first := r.up()
	token := r.run("exec", masked)
	for _, runtime := range []string{"local", "docker"} {
		if again := r.up("--runtime", runtime); again.HubURL != first.HubURL || (len(r.containerIDs()) > 0) != (runtime == "docker") {
			t.Errorf("in the %s runtime: %+v with containers %v", runtime, again, r.containerIDs())
		}
		r.returns(token, masked)
	}
	r.run("audit", "verify")
}

func TestDockerComposeSeesTheSameStack(t *testing.T) {
	t.Parallel()
	r := newRig(t, docker.Name)
	tool, err := exec.LookPath("docker-compose")
	if err != nil {
		t.Skip("needs docker-compose, version 2 or later, on the PATH")
	}
	r.Home += " with $pace" // which the file has to spell so that Compose takes it as it is
	r.env = append(r.env, "SPEEDWAVE_HOME="+string(r.Home))
	r.addSampleRedmine()
	r.up()
	compose := func(args ...string) string {
		output, err := exec.Command(tool, append([]string{"-f", r.ComposeFile()}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("docker-compose %s: %v\n%s", args, err, output)
		}
		return string(output)
	}
	if got := slices.Sorted(strings.FieldsSeq(compose("ps", "--services"))); strings.Join(got, " ") != "gate mcp_hub mcp_redmine proxy" {
		t.Errorf("Compose sees %v", got)
	}
	// The file alone is enough to bring the containers back.
	compose("down")
	compose("up", "--detach")
	r.eventually("the stack works again", func() bool {
		stdout, _, _ := r.try("exec", readIssue)
		return stdout == "1"
	})
}

func TestAnOrdinaryUserRunsAStaticBinaryOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	r := newRig(t, docker.Name)
	const uid = 54321
	folder := filepath.Dir(string(r.Home))
	r.binary = filepath.Join(folder, "speedwave")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", r.binary, "./speedwave")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	socket, err := os.Stat(strings.TrimPrefix(os.Getenv("DOCKER_HOST"), "unix://"))
	if err != nil || os.Chmod(filepath.Dir(folder), 0o755) != nil || os.Chown(folder, uid, uid) != nil {
		t.Fatal("cannot prepare the user's folder: ", err)
	}
	user := &syscall.Credential{Uid: uid, Gid: uid}
	r.prepare = func(command *exec.Cmd) {
		command.Dir, command.SysProcAttr = folder, &syscall.SysProcAttr{Credential: user}
	}
	r.env = append(r.env, "HOME="+folder, "KEY="+sampleKey)
	r.fails("you may not use the Docker Engine", r.upArgs()...)

	user.Groups = []uint32{socket.Sys().(*syscall.Stat_t).Gid}
	r.run("worker", "add", "redmine", "--set", "host_url="+r.serve(sample.Handler(sampleKey)).URL, "--secret-env", "api_key=KEY")
	r.up()
	r.returns("1", readIssue)
	if got := r.inspect("mcp_redmine").Config.User; got != "54321:54321" {
		t.Errorf("the worker runs as %s", got)
	}
	r.run("doctor")
}

func TestContainersFollowTheHostsTimeZone(t *testing.T) {
	t.Parallel()
	r := newRig(t, docker.Name)
	r.up()
	r.addSampleRedmine()
	for zone, nine := range map[string]string{"Europe/Warsaw": "7", "America/New_York": "13"} {
		r.env = append(r.env, "TZ="+zone)
		r.run("up")
		r.returns(nine, "new Date(2027, 2, 29, 9).getUTCHours()")
		if env := r.inspect("mcp_redmine").Config.Env; !slices.Contains(env, "TZ="+zone) {
			t.Errorf("in %s, the worker has %q", zone, env)
		}
	}
}
