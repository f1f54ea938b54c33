package source

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"speedwave/compose/internal/yamlfile"
	"speedwave/compose/project"
	"speedwave/workers"
)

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

// load returns the entries of a config as they would be written back.
func load(t *testing.T, config string) (entries []string, err error) {
	t.Helper()
	p := project.Project{Home: project.Home(t.TempDir()), Name: "acme"}
	if err := project.WriteFile(p.ConfigFile(), []byte(config)); err != nil {
		t.Fatal(err)
	}
	loaded, err := Load(p, workers.Builtins())
	for _, name := range loaded.Names() {
		entries = append(entries, written(loaded.Workers[name]))
	}
	return entries, err
}

func written(w Worker) string {
	text, _ := yaml.Marshal(w.Entry())
	return string(text)
}

func read(t *testing.T, entry string) Worker {
	t.Helper()
	document, err := yamlfile.Parse([]byte(entry))
	if err != nil {
		t.Fatal(err)
	}
	w, err := Read("crm", document.Content[0], workers.Builtins())
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestAConfigIsReadAsPeopleSaveAndTypeIt(t *testing.T) {
	want, err := load(t, clean)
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
		"empty fields":    clean + "    url:\n    mounts: []\n    port: 0\n",
		"a merge":         strings.Replace(clean, "read_only: true", "<<: {Read-Only: true}", 1),
		"no type":         strings.Replace(clean, "    type: redmine\n", "", 1),
	} {
		got, err := load(t, variant)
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
		crm + "    <<: {privileged: true}":                           "workers.crm.privileged: is not a known field",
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
		if _, err := load(t, config); err == nil || !strings.Contains(err.Error(), "speedwave.yml: "+want) {
			t.Errorf("%q\ngave %v\nwant %s", config, err, want)
		}
	}
}

// FuzzEntry holds that an entry which can be read means the same once it has been written back.
func FuzzEntry(f *testing.F) {
	for _, seed := range []string{
		"{type: OS, Read-Only: yes}", "{url: 'https://a.example/${K}', secrets: K, oauth: true}", "{npx: a@1, bin: a, command: [-v], port: '80'}",
		"{plugin: /p, go: ., mounts: [/a:rw], limits: {cpus: .5}}", "&a {image: b, <<: *a}", "{command: [a, 1.10], dir: /, settings: {A: 010}}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		document, err := yamlfile.Parse([]byte(entry))
		if err != nil || document == nil {
			return
		}
		if w, err := Read("crm", document.Content[0], workers.Builtins()); err == nil {
			if again := written(read(t, written(w))); again != written(w) {
				t.Fatalf("%q became\n%s\nand then\n%s", entry, written(w), again)
			}
		}
	})
}

// The folders and images of a project are named after these, so they are what the first release made.
func TestBuildsKeepTheirIDs(t *testing.T) {
	for entry, want := range map[string]string{"{npx: files@1.0.0, bin: files}": "3e41ca71637b", "{plugin: /srv/p, go: ., build: 0123456789ab}": "8079ae1475f6"} {
		if got := read(t, entry).Build().ID; got != want {
			t.Errorf("%s: got %s, want %s", entry, got, want)
		}
	}
}
