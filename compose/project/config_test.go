package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func withConfig(t *testing.T, text string) Project {
	t.Helper()
	p := Project{Home: Home(t.TempDir()), Name: "acme"}
	if err := WriteFile(p.ConfigFile(), []byte(text)); err != nil {
		t.Fatal(err)
	}
	return p
}

func text(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

const clean = `version: 1
workers:
  redmine:
    type: redmine
    settings:
      host_url: https://redmine.example.com
    allow_hosts:
      - files.example.com
    read_only: true
`

func TestAConfigIsReadAsPeopleSaveAndTypeIt(t *testing.T) {
	want, err := withConfig(t, clean).Config()
	if err != nil {
		t.Fatal(err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, variant := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte order mark": "\ufeff" + clean,
		"UTF-16":          utf16,
		"trailing spaces": strings.ReplaceAll(clean, "\n", "  \n"),
		"markers":         "---\n" + clean + "---\n",
		"letter case":     strings.NewReplacer("workers", "Workers", "allow_hosts", "Allow-Hosts", "host_url", "HOST_URL", "type: redmine", "Type: Redmine", "files.", "Files.").Replace(clean),
		"a list of one":   strings.Replace(clean, "\n      - files", " files", 1),
		"yes":             strings.Replace(clean, "true", "yes", 1),
		"no type":         strings.Replace(clean, "    type: redmine\n", "", 1),
	} {
		got, err := withConfig(t, variant).Config()
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestAConfigErrorStartsWithTheField(t *testing.T) {
	const crm = "workers:\n  crm:\n    url: https://crm.example.com\n"
	for config, want := range map[string]string{
		"version: 2\nfuture: 1":                                      "version: 2 needs a newer Speedwave",
		"- redmine":                                                  "the file: must be lines of",
		"workers:\n\tcrm:":                                           "line 2:",
		crm + "---\n" + crm:                                          "line 4: a second document",
		crm + "  crm:\n":                                             "workers.crm: is given twice (lines 2 and 4)",
		"workers:\n  My_CRM:":                                        `workers: "My_CRM" is not a valid worker name`,
		"workers:\n  jira:":                                          `workers.jira.type: there is no built-in "jira"`,
		"workers:\n  redmine:":                                       "workers.redmine.settings.host_url",
		crm + "    privileged: true":                                 "workers.crm.privileged: is not a known field (line 4)",
		crm + "    read_only: maybe":                                 "workers.crm.read_only: must be true or false",
		crm + "    image: crm":                                       "workers.crm.image: cannot stand beside url",
		crm + "    mounts: [/srv]":                                   "workers.crm.mounts: has no effect",
		crm + "    secrets: [../other/api_key]":                      "workers.crm.secrets:",
		crm + "    allow_hosts: [localhost]":                         "workers.crm.allow_hosts:",
		crm + "    limits: {memory: lots}":                           "workers.crm.limits.memory",
		"workers: {crm: {url: 'http://u:p@a.test'}}":                 "workers.crm.url: must not hold a user or password",
		"policy:\n  rules:\n    - action: maybe":                     "policy.rules[0].action",
		"policy:\n  rules:\n    - action: allow\n      tool: #echo":  "policy.rules[0].tool: has no value (line 4)",
		"policy:\n  rules: [{worker: ' ', action: allow}]":           "policy.rules[0].worker: has no value",
		"policy:\n  rules:\n    - action: allow\n      tool: !erase": "policy.rules[0].tool: starts with !",
		"workers: {crm: {command: [/bin/crm, --log, null]}}":         "workers.crm.command[2]: has no value",
		"pii:\n  keywords:\n    - #kestrel":                          "pii.keywords[0]: has no value",
		"policy:\n  rules:\n    - wroker: crm":                       "policy.rules[0].wroker: is not a known field",
	} {
		p := withConfig(t, config)
		if _, err := p.Config(); err == nil || !strings.HasPrefix(err.Error(), p.ConfigFile()+": "+want) {
			t.Errorf("%q\ngave %v\nwant %s", config, err, want)
		}
	}
}

func TestAnEditKeepsWhatPeopleWrote(t *testing.T) {
	const before = `# Ours.
version: 1
workers:
  # The tracker.
  redmine:
    type: redmine
    settings:
      host_url: https://old.example.com # moved soon
    allow_hosts:
      - files.example.com # attachments
policy:
  read_only: true # until Monday
`
	p := withConfig(t, before)
	worker, _ := p.Worker("redmine")
	worker.Settings["host_url"], worker.AllowHosts = "https://new.example.com", append(worker.AllowHosts, "*.example.org")
	for _, err := range []error{save(p, "redmine", worker), save(p, "no", Worker{URL: "http://localhost:1"}), remove(p, "no")} {
		if err != nil {
			t.Fatal(err)
		}
	}
	want := strings.NewReplacer("old.", "new.", "# attachments\n", "# attachments\n      - '*.example.org'\n").Replace(before)
	if diff := cmp.Diff(want, text(t, p.ConfigFile())); diff != "" {
		t.Error(diff)
	}
}

func TestAWorkerCanBeAddedToAnyValidFile(t *testing.T) {
	for _, config := range []string{"", "# only a note\n", "workers:\n", "workers: {}\n", "Workers:\n  os:\n", newConfig} {
		p := withConfig(t, config)
		if err := save(p, "crm", Worker{Command: []string{"/bin/crm", "true", "1.0", "a: b", "$HOME"}}); err != nil {
			t.Fatalf("%q: %v", config, err)
		}
		worker, err := p.Worker("crm")
		if err != nil || strings.Join(worker.Command, "|") != "/bin/crm|true|1.0|a: b|$HOME" || strings.Count(text(t, p.ConfigFile()), "#") != strings.Count(config, "#") {
			t.Errorf("%q became\n%s%v", config, text(t, p.ConfigFile()), err)
		}
	}
}

func TestALinkedConfigStaysALink(t *testing.T) {
	p := withConfig(t, clean)
	kept := filepath.Join(t.TempDir(), "speedwave.yml")
	if os.Rename(p.ConfigFile(), kept) != nil || os.Symlink(kept, p.ConfigFile()) != nil || remove(p, "redmine") != nil {
		t.Fatal("cannot link and edit the config")
	}
	if strings.Contains(text(t, kept), "redmine") {
		t.Error("the linked file was not edited")
	}
}
