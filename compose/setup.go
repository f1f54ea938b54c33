package compose

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"speedwave/audit"
	"speedwave/compose/inspect"
	"speedwave/compose/internal/jsonfile"
	"speedwave/compose/project"
	"speedwave/compose/source"
	"speedwave/hub/pii"
	"speedwave/hub/text"
	"speedwave/workers/kit"
	"speedwave/workers/remote"
)

// A part of the set-up is on record whenever its digest changes. detail is what the record says of it.
type part struct{ digest, detail string }

type recordedSetup struct {
	Version int               `json:"version"`
	Digests map[string]string `json:"digests"`
}

// recordSetup compares the set-up with the last record of it, so that neither a command nor an edit by hand is missed.
// earlier says that the command has not begun. A change that cannot be written is written by a later command.
func (c *change) recordSetup(earlier bool) {
	p := c.project
	config, err := inspect.Config(p)
	if err != nil || !p.Exists() || !project.Present(p.KeyDir()) {
		return
	}
	engine, err := pii.Load(p.KeyDir(), config.File.PII)
	last, readErr := jsonfile.Read[recordedSetup](p.SetupFile())
	if err != nil || last.Version > 1 {
		return
	}
	parts, digests := setupOf(p, config), map[string]string{}
	var records []audit.Record
	note := func(subject, action, detail string) {
		record := setupRecord(subject, action, engine.AuditText(detail))
		if earlier && readErr != nil {
			record.Action = "found"
		} else if earlier {
			record.Reason = "it was changed by hand, and this account's command noticed it"
		}
		records = append(records, record)
	}
	for _, subject := range slices.Sorted(maps.Keys(parts)) {
		digests[subject] = fmt.Sprintf("%.6x", sha256.Sum256([]byte(subject+parts[subject].digest)))
		if old, known := last.Digests[subject]; old != digests[subject] {
			note(subject, map[bool]string{false: "added", true: "changed"}[known], parts[subject].detail)
		}
	}
	for _, subject := range slices.Sorted(maps.Keys(last.Digests)) {
		if digests[subject] == "" {
			note(subject, "removed", "")
		}
	}
	if records = append(records, c.noted...); records == nil {
		return
	}
	if err = audit.AppendTo(p.AuditDir(), audit.Host, records...); err == nil {
		err = jsonfile.Write(p.SetupFile(), recordedSetup{1, digests})
	}
	if c.noted = nil; err != nil && !earlier {
		c.say.Warn("a change of the set-up is not on record yet: %v", err)
	}
}

// note puts on record what a command did, where the set-up alone would not tell.
func (c *change) note(subject, action, detail string) {
	c.noted = append(c.noted, setupRecord(subject, action, detail))
}

func setupRecord(subject, action, detail string) audit.Record {
	return audit.Record{Event: audit.EventSetup, Subject: subject, Action: action, Detail: detail, Account: project.Account()}
}

func setupOf(p project.Project, config source.Config) map[string]part {
	parts := map[string]part{}
	shown := func(subject string, value any) {
		var node yaml.Node
		if !reflect.ValueOf(value).IsZero() && node.Encode(value) == nil {
			node.Style = yaml.FlowStyle
			line, _ := yaml.Marshal(&node)
			parts[subject] = part{string(line), strings.TrimSpace(string(line))}
		}
	}
	shown("policy", config.File.Policy)
	shown("masking rules", config.File.PII)
	shown("audit", config.File.Audit)
	shown("agent", config.File.Agent)
	shown("instructions", config.File.Instructions)
	if state, err := p.State(); err == nil && state.Port != 0 {
		shown("providers", strings.Fields(state.ProviderURL+" "+state.OpenAIURL))
		shown("runtime", state.Runtime)
	}
	keys, _ := text.ReadBytes(pii.KeyFile(p.KeyDir()), text.MaxFile) // it has just been loaded
	parts["tokenization key"] = part{digest: string(keys)}
	for name, code := range config.Scripts {
		parts["script "+name] = part{code, code}
	}
	for name, w := range config.Workers {
		if shown("worker "+name, w.Entry()); w.ExposedSecrets() != nil {
			parts["worker "+name] = part{parts["worker "+name].digest, "its entry holds a secret, and is left out"}
		}
		secrets, _ := p.Secrets(name) // what cannot be read is not used either
		for secret, value := range secrets {
			if secret == remote.GrantFile { // which changes whenever it is renewed
				secret, value = "login", ""
			}
			parts["credential "+secret+" of "+name] = part{digest: value}
		}
		if pins, _ := p.Pins(name); pins != nil {
			names := slices.Sorted(maps.Keys(pins))
			prints := kit.Each(names, func(tool string) string { return pins[tool].Fingerprint })
			parts["pins of "+name] = part{fmt.Sprint(names, prints), strings.Join(names, ", ")}
		}
	}
	return parts
}
