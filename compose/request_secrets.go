package compose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"speedwave/compose/project"
	"speedwave/compose/secret"
)

func (d *draft) takeSecrets() error {
	var names []string
	for _, wanted := range d.secretsWanted {
		names = append(names, wanted.Name)
	}
	for _, typed := range slices.Sorted(maps.Keys(d.Secrets)) {
		name := d.worker.Spelling(typed)
		known := slices.Concat(names, d.worker.Secrets)
		if d.worker.Source() == project.Plugin { // either way it is a variable
			for _, setting := range d.settingsWanted {
				known = append(known, setting.Name)
			}
		}
		if at := slices.IndexFunc(known, func(other string) bool { return strings.EqualFold(other, name) }); at >= 0 {
			name = known[at]
		} else if d.declared {
			return fmt.Errorf("it takes no secret %q; its secrets are: %s", name, cmp.Or(strings.Join(names, ", "), "none"))
		}
		if err := project.CheckSecretName(name); err != nil {
			return err
		}
		d.store(name, d.Secrets[typed])
		delete(d.hosts, name)
	}
	return nil
}

func (d *draft) store(name, value string) {
	d.secrets[name] = value
	if d.worker.Source() == project.Plugin {
		delete(d.worker.Settings, name) // the manifest's default
	}
	if d.worker.Source() != project.Builtin && !slices.Contains(d.worker.Secrets, name) {
		d.worker.Secrets = append(d.worker.Secrets, name)
	}
}

// conceal moves the secrets in a new URL or new arguments to tokens/, and drops those that only the old ones used.
func (d *draft) conceal() error {
	w := &d.worker
	if d.MoveSecrets {
		for _, name := range secretSettings(*w) {
			d.store(name, w.Settings[name])
			delete(w.Settings, name)
		}
	}
	// A server that wants a login needs no key, so a random part of its URL names a tenant.
	if (d.MoveSecrets || d.Worker.URL != "") && !w.OAuth {
		w.URL = d.secrets.ConcealURL(w.URL)
	}
	if d.MoveSecrets || len(d.Worker.Command) > 0 {
		program, args := w.SplitCommand()
		w.Command = slices.Concat(program, d.secrets.ConcealArgs(args, nil))
	}
	for _, name := range slices.Sorted(maps.Keys(d.secrets)) {
		switch {
		case !secret.Generated(name):
		case w.Refers(name):
			d.store(name, d.secrets[name])
			if strings.Contains(d.Worker.URL+strings.Join(d.Worker.Command, " "), d.secrets[name]) {
				delete(d.hosts, name)
			}
		default:
			delete(d.secrets, name)
			w.Secrets = slices.DeleteFunc(w.Secrets, func(other string) bool { return other == name })
		}
	}
	return nil
}

func secretSettings(w project.Worker) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.Settings)), func(name string) bool {
		return w.Source() == project.Builtin || !secret.Is(name, w.Settings[name])
	})
}

// exposedSecrets warns of the secrets that stand in speedwave.yml, as after an edit by hand.
func (s Stack) exposedSecrets(config project.Config) []string {
	var warnings []string
	for _, name := range config.WorkerNames() {
		w := config.Workers[name]
		places := secretSettings(w)
		if _, args := w.SplitCommand(); !slices.Equal(secret.Vault{}.ConcealArgs(args, nil), args) {
			places = append(places, "command")
		}
		if !w.OAuth && (secret.Vault{}).ConcealURL(w.URL) != w.URL {
			places = append(places, "url")
		}
		if len(places) > 0 {
			warnings = append(warnings, fmt.Sprintf("worker %s has a secret in speedwave.yml (%s); `speedwave worker set %[1]s -p %[3]s --move-secrets` moves it to tokens/",
				name, strings.Join(places, ", "), s.Project.Name))
		}
	}
	return warnings
}
