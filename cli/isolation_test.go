package cli

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"

	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/compose/runtime/docker"
	"speedwave/workers/redmine/sample"
)

// The ports inside the containers.
const hubPort, proxyPort, bridgePort, egressPort, workerPort = 4000, 4001, 4002, 3128, 41414

func (r *rig) engine() *client.Client {
	r.Helper()
	api, err := client.NewClientWithOpts(client.FromEnv, client.WithAPIVersionNegotiation())
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { api.Close() })
	return api
}

func (r *rig) containerName(service string) string {
	return "speedwave_" + r.Name + "_" + service
}

func (r *rig) inspect(service string) container.InspectResponse {
	r.Helper()
	found, err := r.engine().ContainerInspect(r.Context(), r.containerName(service))
	if err != nil {
		r.Fatal(err)
	}
	return found
}

// address is that of a container on one of the project's networks.
func (r *rig) address(service, network string, port int) string {
	r.Helper()
	return fmt.Sprintf("%s:%d", r.inspect(service).NetworkSettings.Networks[r.containerName(network)].IPAddress, port)
}

// reaches probes from inside a container, and checks that exactly the targets marked true answer.
func (r *rig) reaches(service string, targets map[string]bool) {
	r.Helper()
	args := slices.Concat([]string{"exec", r.containerName(service)}, r.inspect(service).Config.Entrypoint, []string{"role", "probe"})
	output, err := exec.Command("docker", slices.AppendSeq(args, maps.Keys(targets))...).Output()
	var knocks []runtime.Knock
	if r.decode(string(output), &knocks); err != nil || len(knocks) != len(targets) {
		r.Fatal(err, string(output))
	}
	for _, knock := range knocks {
		if targets[knock.Target] != (knock.Blocked == "") {
			r.Errorf("from %s: %+v", service, knock)
		}
	}
}

// contents returns all that a container can see: its configuration, its root and its mounts.
func (r *rig) contents(service string) []byte {
	r.Helper()
	found, api := r.inspect(service), r.engine()
	all := bytes.NewBufferString(fmt.Sprint(found.Config.Env, found.Config.Cmd, found.Config.Labels))
	add := func(archive io.ReadCloser, err error) {
		if err == nil {
			_, err = io.Copy(all, archive)
			archive.Close()
		}
		if err != nil {
			r.Fatal(err)
		}
	}
	add(api.ContainerExport(r.Context(), found.ID))
	for _, mount := range found.Mounts {
		archive, _, err := api.CopyFromContainer(r.Context(), found.ID, mount.Destination)
		add(archive, err)
	}
	return all.Bytes()
}

func hostOf(server *httptest.Server) string { return server.Listener.Addr().String() }

func TestContainersReachOnlyWhatTheyAreMeantTo(t *testing.T) {
	t.Parallel()
	r := newRig(t, docker.Name)
	keyA, keyB := "a-"+r.Name, "b-"+r.Name
	trackerA, trackerB := r.serveOutside(sample.Handler(keyA)), r.serve(sample.Handler(keyB))
	free, stranger, localStranger := r.serveOutside(serveMCP(thirdParty())), r.serveOutside(http.NotFoundHandler()), r.serve(http.NotFoundHandler())
	r.run("worker", "add", "a", "--type", "redmine", "--set", "host_url="+trackerA.URL, r.secret("api_key", keyA))
	r.run("worker", "add", "b", "--type", "redmine", "--set", "host_url="+trackerB.URL, r.secret("api_key", keyB))
	r.run("worker", "add", "free", "--url", free.URL)
	r.up()
	r.returns("[1,1,2]", "return [(await a.getIssue({id: 1})).id, (await b.getIssue({id: 1})).id, (await free.echo({n: 2})).n]")

	// A server on every address of the engine's host shows whether a network's gateway leads there.
	everywhere := r.start(unstarted(t, "0.0.0.0", http.NotFoundHandler()), (*httptest.Server).Start)
	hostPort := everywhere.Listener.Addr().(*net.TCPAddr).Port
	gateway := func(network string) string {
		first := netip.MustParseAddrPort(r.address("gate", network, 0)).Addr().Prev()
		return fmt.Sprintf("%s:%d", first, hostPort)
	}
	workerA, workerB := r.address("mcp_a", "worker_a", workerPort), r.address("mcp_b", "worker_b", workerPort)

	t.Run("the hub", func(*testing.T) {
		out := r.address("gate", "hub", egressPort) + ">"
		r.reaches("mcp_hub", map[string]bool{
			workerA: true, workerB: true, out + hostOf(free): true,
			hostOf(free): false, hostOf(stranger): false, gateway("hub"): false,
			out + hostOf(stranger): false, out + hostOf(trackerA): false, out + hostOf(trackerB): false,
			r.address("gate", "worker_a", egressPort) + ">" + hostOf(trackerA): false,
			r.address("proxy", "proxy", proxyPort):                             false,
		})
	})
	t.Run("a worker", func(*testing.T) {
		out := r.address("gate", "worker_a", egressPort) + ">"
		hubOnOurNetwork := r.address("mcp_hub", "worker_a", hubPort)
		r.reaches("mcp_a", map[string]bool{
			out + hostOf(trackerA): true,
			hostOf(trackerA):       false, out + hostOf(stranger): false, out + hostOf(localStranger): false, out + hostOf(trackerB): false,
			workerB: false, out + workerB: false,
			hubOnOurNetwork: false, out + hubOnOurNetwork: false, r.address("gate", "worker_a", hubPort): false,
			r.address("gate", "worker_a", bridgePort): false, gateway("worker_a"): false,
		})
		r.reaches("mcp_b", map[string]bool{r.address("gate", "worker_b", egressPort) + ">" + hostOf(trackerB): true})
		r.reaches("gate", map[string]bool{gateway("edge"): true, workerA: false})
	})
	t.Run("credentials", func(t *testing.T) {
		token, _ := r.Key(project.ClientToken)
		for service, own := range map[string]string{"mcp_hub": "", "gate": "", "proxy": "", "mcp_a": keyA} {
			contents := r.contents(service)
			for _, secret := range []string{keyA, keyB, token} {
				if got := bytes.Contains(contents, []byte(secret)); got != (secret == own) {
					t.Errorf("%s holds %s: %t", service, secret, got)
				}
			}
		}
	})
	t.Run("a refusal is named with its fix, which works at once", func(t *testing.T) {
		fix := fmt.Sprintf("speedwave worker set a -p %s --allow-host %s", r.Name, hostOf(stranger))
		for _, output := range []string{r.run("status"), r.run("logs", "a")} {
			if !strings.Contains(output, fix) {
				t.Errorf("want %q in:\n%s", fix, output)
			}
		}
		r.run(strings.Fields(fix)[1:]...)
		if strings.Contains(r.run("status"), fix) {
			t.Error("status still names a host that is allowed now")
		}
		// Not even the widest list leads to another container.
		r.run("worker", "set", "a", "--allow-host", workerB, "--allow-host", "*")
		out := r.address("gate", "worker_a", egressPort) + ">"
		r.reaches("mcp_a", map[string]bool{out + hostOf(stranger): true, out + workerB: false, out + gateway("edge"): false})
	})
}

func TestDoctorJudgesTheStackThatReallyRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t, docker.Name)
	r.addSampleRedmine()
	r.up()
	if output := r.run("doctor"); !strings.Contains(output, "ok   isolation") {
		t.Fatal(output)
	}
	if err := r.engine().NetworkConnect(t.Context(), r.containerName("edge"), r.containerName("mcp_redmine"), nil); err != nil {
		t.Fatal(err)
	}
	r.fails("mcp_redmine must be on internal networks only", "doctor")
	r.fails("mcp_redmine can reach", "doctor")
	r.up()
	r.run("doctor")
}
