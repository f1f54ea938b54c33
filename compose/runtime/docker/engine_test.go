package docker

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/docker/client"

	"speedwave/compose/project"
	"speedwave/compose/runtime"
)

func TestTheEngineIsFoundAsTheDockerCommandFindsIt(t *testing.T) {
	dir := t.TempDir()
	write := func(path, text string) {
		if err := project.WriteFile(filepath.Join(dir, path), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	write("config.json", `{"currentContext":"colima"}`)
	for _, name := range []string{"colima", "rootless"} {
		write(fmt.Sprintf("contexts/meta/%x/meta.json", sha256.Sum256([]byte(name))), `{"Endpoints":{"docker":{"Host":"unix:///`+name+`.sock"}}}`)
	}
	for _, c := range []struct{ config, host, context, fallback, want string }{
		{dir, "unix:///env.sock", "rootless", "", "unix:///env.sock"},
		{dir, "", "rootless", "", "unix:///rootless.sock"},
		{dir, "", "", "", "unix:///colima.sock"},
		{dir, "", "default", "", client.DefaultDockerHost},
		{t.TempDir(), "", "", "", client.DefaultDockerHost},
		{t.TempDir(), "", "", "unix:///last.sock", "unix:///last.sock"},
		{dir, "", "", "unix:///last.sock", "unix:///colima.sock"},
		{dir, "", "gone", "", ""},
	} {
		t.Setenv("DOCKER_CONFIG", c.config)
		t.Setenv("DOCKER_HOST", c.host)
		t.Setenv("DOCKER_CONTEXT", c.context)
		if got, err := findHost(c.fallback); got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestAnEngineOnAnotherMachineIsRefusedWithoutCallingIt(t *testing.T) {
	t.Setenv("DOCKER_HOST", "ssh://build.invalid")
	if _, err := connect(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "is not on this machine") {
		t.Errorf("got %v", err)
	}
}

func TestSubnetsAvoidWhatIsTaken(t *testing.T) {
	taken := []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("172.30.0.0/17")}
	for range 300 {
		subnet, err := freeSubnet("acme", taken)
		if err != nil || subnet != subnet.Masked() || !netip.MustParsePrefix("172.30.128.0/17").Contains(subnet.Addr()) || subnet == taken[len(taken)-1] {
			t.Fatalf("got %v, %v", subnet, err)
		}
		taken = append(taken, subnet)
	}
	if _, err := freeSubnet("acme", []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0")}); err == nil {
		t.Error("found a subnet where none is free")
	}
}

func TestAnEngineTellsWhichLimitsItLacks(t *testing.T) {
	for info, want := range map[string]string{
		`{"MemoryLimit":true,"CpuCfsQuota":true,"PidsLimit":true}`: "",
		`{"MemoryLimit":true,"PidsLimit":true}`:                    "container's CPU, ",
		`{}`:                                                       "container's CPU or memory or processes, ",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, info) }))
		t.Cleanup(server.Close)
		t.Setenv(client.EnvOverrideHost, "tcp://"+server.Listener.Addr().String())
		engine, err := connect(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { engine.api.Close() })
		if got := engine.missingLimits(); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", info, got, want)
		}
	}
}

func TestAFailedBuildIsToldWithItsLastLinesInPlainText(t *testing.T) {
	err := follow(io.NopCloser(strings.NewReader(`{"stream":"\u001b[91mnpm error 404\n"} {"stream":"\u001b[0m"} {"error":"exit 1"}`)), nil, runtime.Silence{})
	if want := "exit 1\nnpm error 404"; err == nil || err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
}

func TestABuildsFailureIsReadFromEitherField(t *testing.T) {
	const trace = `{"id":"moby.buildkit.trace","aux":"GgYiBGJvb20="}` // a log that says boom
	for _, failure := range []string{`{"error":"failed"}`, `{"errorDetail":{"message":"failed"}}`} {
		err := follow(io.NopCloser(strings.NewReader(`{"aux":{"ID":"x"}}`+trace+failure)), nil, runtime.Silence{})
		if err == nil || err.Error() != "failed\nboom" {
			t.Errorf("%s gave %v", failure, err)
		}
	}
}

func FuzzProtoText(f *testing.F) {
	f.Add([]byte("\x1a\x06\x22\x04boom"))
	f.Fuzz(func(t *testing.T, message []byte) {
		if text := protoText(message, 3, 4); len(text) > len(message) {
			t.Errorf("%q holds %q", message, text)
		}
	})
}

type warnings struct {
	runtime.Silence
	said []string
}

func (w *warnings) Warn(format string, args ...any) {
	w.said = append(w.said, fmt.Sprintf(format, args...))
}

func TestANetworksWarningReachesTheUser(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"Warning":"inhibit_ipv4 is not a recognized option"}`)
	}))
	t.Cleanup(server.Close)
	t.Setenv(client.EnvOverrideHost, "tcp://"+server.Listener.Addr().String())
	var say warnings
	r := New(project.Project{Name: "acme"}, project.State{}, &say)
	defer r.Close()
	s, err := r.site(t.Context())
	if err == nil {
		pools := []*types.IPAMPool{{Subnet: "10.251.0.0/29"}}
		err = s.createNetwork(t.Context(), "hub", types.NetworkConfig{Ipam: types.IPAMConfig{Config: pools}})
	}
	if err != nil || len(say.said) != 1 || !strings.Contains(say.said[0], "inhibit_ipv4") {
		t.Errorf("got %q, %v", say.said, err)
	}
}

func TestOneLackOfMemoryIsOneEnding(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !strings.HasSuffix(request.URL.Path, "/events") {
			fmt.Fprint(w, "{}")
			return
		}
		for second, action := range []string{0: "oom", 1: "oom", 2: "oom", 10: "oom", 11: "oom", 12: "die"} {
			if action != "" {
				fmt.Fprintf(w, `{"Action":%q,"timeNano":%d}`, action, second*1e9)
			}
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv(client.EnvOverrideHost, "tcp://"+server.Listener.Addr().String())
	r := New(project.Project{Name: "acme"}, project.State{}, runtime.Silence{})
	defer r.Close()
	s, err := r.site(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if found := s.endings(t.Context(), "hub"); len(found) != 2 || !found[0].Child || found[1].Child {
		t.Errorf("got %+v", found)
	}
}
