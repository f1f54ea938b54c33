package plugin

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func folder(t *testing.T, manifest string, others ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range append(others, ManifestFile) {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(manifest), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

const full = `version: 1
name: crm
description: >
  Reads
  the CRM.
image: example.com/crm:1.2
command: [serve, --label, "two words"]
port: 8080
path: /rpc
settings:
  - name: API_VERSION
    help: Which API to use
    default: 1.10
  - {name: region, required: true}
secrets:
  - {name: api_key, help: From the profile page, required: true}
allow_hosts: [api.example.com, "*.example.org", "192.0.2.1:8443"]
limits: {memory: 512m, cpus: 0.5, pids: 64}
`

func TestLoad(t *testing.T) {
	want := Manifest{
		Version: 1, Name: "crm", Description: "Reads the CRM.", Image: "example.com/crm:1.2",
		Command: []string{"serve", "--label", "two words"}, Port: 8080, Path: "/rpc",
		Settings:   []Setting{{Secret{Name: "API_VERSION", Help: "Which API to use"}, "1.10"}, {Secret: Secret{Name: "region", Required: true}}},
		Secrets:    []Secret{{Name: "api_key", Help: "From the profile page", Required: true}},
		AllowHosts: []string{"api.example.com", "*.example.org", "192.0.2.1:8443"},
		Limits:     Limits{Memory: "512m", CPUs: 0.5, Pids: 64},
	}
	for name, text := range map[string]string{
		"clean":           full,
		"from Windows":    "\ufeff" + strings.ReplaceAll(full, "\n", "\r\n"),
		"with markers":    "---\n" + full + "---\n",
		"quoted numbers":  strings.NewReplacer("0.5", `"0.5"`, "8080", `'8080'`, "version: 1", `version: "1"`).Replace(full),
		"yes for true":    strings.ReplaceAll(full, "true", "yes"),
		"a command line":  strings.Replace(full, `[serve, --label, "two words"]`, `serve --label "two words"`, 1),
		"host in capital": strings.Replace(full, "api.example.com", `" API.Example.com "`, 1),
	} {
		want.Dir = folder(t, text)
		got, err := Load(want.Dir)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(&want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestWaysToGetTheProgram(t *testing.T) {
	const head = "version: 1\nname: crm\n"
	if m, err := Load(filepath.Join(folder(t, head, "Dockerfile"), ManifestFile)); err != nil || !m.Dockerfile {
		t.Errorf("a Dockerfile gave %+v, %v", m, err)
	}
	if m, err := Load(folder(t, head+"go: cmd/crm/", "cmd/crm/main.go")); err != nil || m.Go != "./cmd/crm" {
		t.Errorf("a package gave %+v, %v", m, err)
	}
	for want, dir := range map[string]string{
		"image: missing":             folder(t, head),
		"image: cannot stand beside": folder(t, head+"image: a\ngo: ."),
		"image: the folder also has": folder(t, head+"image: a", "Dockerfile"),
		"go: the folder also has":    folder(t, head+"go: .", "Dockerfile", "main.go"),
		"go: there are no Go files":  folder(t, head+"go: ."),
		`go: "../other" must be`:     folder(t, head+"go: ../other"),
		`image: "A b" is not`:        folder(t, head+"image: A b"),
	} {
		if _, err := Load(dir); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestErrorsStartWithTheField(t *testing.T) {
	for addition, want := range map[string]string{
		"privileged: true":                            "privileged: refused, because no worker runs privileged",
		"cap_add: [NET_ADMIN]":                        "cap_add: refused, because",
		"Cap-Add: [NET_ADMIN]":                        "Cap-Add: refused, because",
		"network_mode: host":                          "network_mode: refused, because",
		"volumes: [/:/host]":                          "volumes: refused, because a plugin cannot choose folders",
		"user: root":                                  "user: refused, because",
		"limits: {privileged: true}":                  "limits.privileged: refused",
		"<<: {privileged: true}":                      "privileged: refused",
		"limits: {memory: 64g}":                       "limits.memory: refused, because 64g is more than the 4GiB",
		"limits: {memory: 512}":                       `limits.memory: "512" is not a size`,
		"limits: {cpus: 64}":                          "limits.cpus: refused",
		"limits: {cpus: '0,5'}":                       "limits.cpus: must be a number",
		"limits: {pids: -1}":                          "limits.pids: -1 must be at least",
		"limits: {pids: 64.5}":                        "limits.pids: must be a whole number",
		"limits: {pids: 100000}":                      "limits.pids: refused",
		"limits: small":                               "limits: must be lines of",
		"allowed_hosts: []":                           "allowed_hosts: is not a known field (line 4); the fields here are allow_hosts,",
		"name: again":                                 "name: is given twice (lines 2 and 4)",
		"allow_hosts: {a: b}":                         "allow_hosts: must be a list",
		"allow_hosts: ['*']":                          `allow_hosts[0]: "*" is not a host`,
		"allow_hosts: ['*.com']":                      `allow_hosts[0]: "*.com" is not a host`,
		"allow_hosts: [a.example, b.example/c]":       "allow_hosts[1]:",
		"secrets: [token]":                            "secrets[0]: must be lines of",
		"secrets: [{name: ../token}]":                 "secrets[0].name:",
		"secrets: [{name: a, default: b}]":            "secrets[0].default: is not a known field",
		"secrets: [{name: a, required: maybe}]":       "secrets[0].required: must be true or false",
		"secrets: [{name: path}]":                     "secrets[0].name: the variable PATH already belongs",
		"settings: [{name: a}]\nsecrets: [{name: A}]": "secrets[0].name: the variable A already belongs to settings[0]",
		`description: "safe\e[2K"`:                    "description: holds a line break or control character",
		"command: a && b":                             "command: no shell reads this line",
		"allow_hosts:\n\t- a.example":                 "line 5: found character that cannot start any token (look for",
		"port: 70000":                                 "port: 70000 is not",
		"path: /mcp":                                  "path: only an HTTP server",
		"---\nprivileged: true":                       "line 4: a second document",
		"#" + strings.Repeat("x", maxManifestBytes):   "",
	} {
		_, err := Load(folder(t, "version: 1\nname: crm\nimage: crm\n"+addition))
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %s", addition, err, want)
		}
	}
	for text, want := range map[string]string{
		"":                        "version: missing",
		"name: crm":               "version: missing",
		"future: 1\nversion: 2":   "version: this release reads manifests of version 1",
		"version: 1\nname: MyCRM": `name: "MyCRM" must be`,
	} {
		if _, err := Load(folder(t, text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	if _, err := Load(t.TempDir()); err == nil || !strings.Contains(err.Error(), "speedwave worker new") {
		t.Errorf("an empty folder gave %v", err)
	}
}

func TestLimits(t *testing.T) {
	for _, size := range []string{"512m", "512M", "512MB", "512 MiB", "512Mi", " 0.5g ", "536870912"} {
		if limits := (Limits{Memory: size}); limits.MemoryBytes() != 512<<20 || limits.Validate() != nil {
			t.Errorf("%q is %d bytes: %v", size, limits.MemoryBytes(), limits.Validate())
		}
	}
	for _, limits := range []Limits{{Memory: "lots"}, {Memory: "-1g"}, {Memory: "1e30g"}, {CPUs: math.NaN()}, {CPUs: -1}} {
		if limits.Validate() == nil {
			t.Errorf("%+v was accepted", limits)
		}
	}
}
