package compose

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"speedwave/compose/gate"
	"speedwave/compose/program"
	"speedwave/compose/project"
	"speedwave/compose/secret"
	"speedwave/hub/policy"
	"speedwave/workers/kit"
	"speedwave/workers/plugin"
	"speedwave/workers/remote"
)

// WorkerRequest is what a user asks of a worker, in adding or changing it.
type WorkerRequest struct {
	Name string
	// Worker holds the fields to set. Its settings, hosts and mounts are added to those that there are.
	Worker project.Worker
	// Secrets are the credentials to store, by name.
	Secrets map[string]string
	// Rules join the policy together with the worker.
	Rules []policy.Rule
	// Unset names settings, secrets, allowed hosts and mounts to take away.
	Unset []string
	// ReadOnly and OAuth are nil to stay as they are.
	ReadOnly, OAuth *bool
	// Runtime chooses that of a project that is not running.
	Runtime project.Runtime
	NoCheck bool
	// MoveSecrets moves the secrets that already stand in the entry to tokens/.
	MoveSecrets bool

	// Ask, if set, gets a missing setting or secret from the user.
	Ask func(name, help string, secret bool) (string, error)
	// Review, if set, is shown what a plugin asks for, and refuses it with an error.
	Review func(*plugin.Manifest) error
}

// draft is a worker on its way from a request to the config.
type draft struct {
	WorkerRequest
	worker  project.Worker
	secrets secret.Vault
	// hosts lose the entry of each secret that is given anew.
	hosts project.SecretHosts
	// What the built-in or the plugin declares, if the worker is one.
	settingsWanted []kit.Setting
	secretsWanted  []kit.Secret
	declared       bool
}

// applyTo returns the worker and all its secrets as the request would leave them.
// It leaves in hosts only the secrets that stay as they were.
func (r WorkerRequest) applyTo(old project.Worker, secrets map[string]string, hosts project.SecretHosts) (project.Worker, map[string]string, error) {
	d := &draft{WorkerRequest: r, worker: old, secrets: maps.Clone(secrets), hosts: hosts}
	d.worker.Settings = map[string]string{}
	maps.Copy(d.worker.Settings, old.Settings)
	d.worker.Secrets, d.worker.AllowHosts, d.worker.Mounts = slices.Clone(old.Secrets), slices.Clone(old.AllowHosts), slices.Clone(old.Mounts)
	for _, step := range []func() error{d.takeSource, d.unset, d.takeSettings, d.takeSecrets, d.takeRights, d.askForMissing, d.conceal} {
		if err := step(); err != nil {
			return old, nil, err
		}
	}
	maps.DeleteFunc(hosts, func(name string, _ []string) bool { return d.secrets[name] != secrets[name] })
	worker, err := d.worker.Checked(r.Name)
	return worker, d.secrets, err
}

func (d *draft) takeSource() error {
	w, asked := &d.worker, d.Worker
	if named := asked.Type + asked.URL + asked.Plugin + asked.Image + asked.NPX; named != "" {
		if had := w.Type + w.URL + w.Plugin + w.Image + w.NPX; (had != "" || len(w.Command) > 0) && w.Source() != asked.Source() {
			return fmt.Errorf("it comes from %s, and cannot change to another kind of source; remove it and add it again", w.Origin())
		}
		w.Type, w.URL, w.Plugin, w.Image, w.NPX, w.Bin = strings.ToLower(strings.TrimSpace(asked.Type)), asked.URL, asked.Plugin, asked.Image, asked.NPX, ""
	}
	if asked.Plugin != "" {
		if err := d.takeManifest(); err != nil {
			return err
		}
	}
	if secret.HasLogin(asked.NPX) {
		return errors.New("npx: its URL holds a password, which would stand in speedwave.yml; fetch the package with `npm pack`, and give that file")
	}
	if asked.NPX != "" {
		var err error
		if w.NPX, w.Build, err = program.LocatePackage(asked.NPX); err != nil {
			return err
		}
	}
	if len(asked.Command) > 0 {
		w.Command = slices.Clone(asked.Command)
		if w.NPX != "" || w.Go != "" {
			locateArguments(w.Command)
		}
	}
	w.BaseImage, w.Port, w.Path = cmp.Or(asked.BaseImage, w.BaseImage), cmp.Or(asked.Port, w.Port), cmp.Or(asked.Path, w.Path)
	if d.OAuth != nil {
		w.OAuth = *d.OAuth
	}
	if !w.OAuth {
		delete(d.secrets, remote.GrantFile)
	}
	switch w.Source() {
	case project.Builtin:
		w.Type = cmp.Or(w.Type, d.Name)
		definition, known := w.Definition()
		if !known {
			return fmt.Errorf("there is no built-in %q; the built-ins are %s, and other servers need --url, --npx, --image, --plugin or a command after --", w.Type, strings.Join(project.BuiltinTypes(), ", "))
		}
		d.settingsWanted, d.secretsWanted, d.declared = definition.Settings, definition.Secrets, true
	case project.Plugin:
		if asked.Plugin == "" && len(asked.Settings)+len(d.Secrets) > 0 {
			d.recallManifest()
		}
	case project.Command:
		if len(asked.Command) > 0 {
			return d.locateCommand()
		}
	}
	return nil
}

// locateArguments makes paths such as ./docs absolute, as a package or plugin never runs in the user's folder.
func locateArguments(args []string) {
	dir, err := os.Getwd()
	if err != nil {
		return
	}
	for i, arg := range args {
		flag := ""
		if strings.HasPrefix(arg, "-") {
			flag = arg[:strings.Index(arg, "=")+1]
		}
		value := arg[len(flag):]
		if first, _, _ := strings.Cut(value, "/"); first == "." || first == ".." {
			args[i] = flag + cmp.Or(existingPath(dir, value), value)
		}
	}
}

// locateCommand fixes what a command means here and now, as it will be started from elsewhere.
func (d *draft) locateCommand() (err error) {
	w := &d.worker
	if w.Dir, err = filepath.Abs(d.Worker.Dir); err != nil {
		return err
	}
	file := w.Command[0]
	if strings.ContainsRune(file, os.PathSeparator) && !filepath.IsAbs(file) {
		file = filepath.Join(w.Dir, file)
	}
	if w.Command[0], err = exec.LookPath(file); err != nil {
		return fmt.Errorf("command: %q is not a program on the PATH or an executable file", file)
	}
	return nil
}

func (d *draft) takeManifest() error {
	dir, err := project.Abs(d.Worker.Plugin)
	if err != nil {
		return err
	}
	manifest, err := plugin.Load(dir)
	if err != nil {
		return err
	}
	if d.Review != nil {
		if err := d.Review(manifest); err != nil {
			return err
		}
	}
	w := &d.worker
	w.Plugin, w.Go, w.Command, w.Port, w.Path, w.Limits = manifest.Dir, manifest.Go, manifest.Command, manifest.Port, manifest.Path, manifest.Limits
	w.PluginImage, d.declared = manifest.Image, true
	w.AllowHosts = append(w.AllowHosts, manifest.AllowHosts...)
	for _, setting := range manifest.Settings {
		d.settingsWanted = append(d.settingsWanted, kit.Setting{Name: setting.Name, Help: setting.Help, Required: setting.Required})
		if _, has := w.Settings[setting.Name]; !has && setting.Default != "" && d.secrets[setting.Name] == "" {
			w.Settings[setting.Name] = setting.Default
		}
	}
	for _, wanted := range manifest.Secrets {
		d.secretsWanted = append(d.secretsWanted, kit.Secret(wanted))
	}
	w.Build, err = program.Contents(manifest.Dir)
	return err
}

// recallManifest takes only the names that a plugin declares, to catch a typing mistake.
// A plugin runs on without its folder, and any name has to pass then.
func (d *draft) recallManifest() {
	manifest, err := plugin.Load(d.worker.Plugin)
	if d.declared = err == nil; !d.declared {
		return
	}
	for _, setting := range manifest.Settings {
		d.settingsWanted = append(d.settingsWanted, kit.Setting{Name: setting.Name})
	}
	for _, secret := range manifest.Secrets {
		d.secretsWanted = append(d.secretsWanted, kit.Secret{Name: secret.Name})
	}
}

func (d *draft) unset() error {
	w := &d.worker
	for _, typed := range d.Unset {
		name := w.Spelling(typed)
		pattern, _ := gate.ParsePattern(typed)
		folder, _ := project.ParseMount(typed)
		folder, _ = project.Abs(folder)
		// A secret is taken away under any spelling that would replace it.
		if at := slices.IndexFunc(w.Secrets, func(secret string) bool { return strings.EqualFold(secret, name) }); at >= 0 && !slices.Contains(w.Secrets, name) {
			if _, isSetting := w.Settings[name]; !isSetting {
				name = w.Secrets[at]
			}
		}
		size := func() int {
			return len(w.Settings) + len(d.secrets) + len(w.Secrets) + len(w.AllowHosts) + len(w.Mounts)
		}
		before := size()
		delete(w.Settings, name)
		delete(d.secrets, name)
		w.Secrets = slices.DeleteFunc(w.Secrets, func(secret string) bool { return secret == name })
		w.AllowHosts = slices.DeleteFunc(w.AllowHosts, func(host string) bool { return host == string(pattern) })
		w.Mounts = withoutMount(w.Mounts, folder)
		if size() == before {
			return fmt.Errorf("it has no setting, secret, allowed host or mount %q to unset", typed)
		}
	}
	return nil
}

func (d *draft) takeSettings() error {
	for typed, value := range d.Worker.Settings {
		name := d.worker.Spelling(typed)
		at := slices.IndexFunc(d.settingsWanted, func(s kit.Setting) bool { return strings.EqualFold(s.Name, name) })
		isDeclaredSecret := slices.ContainsFunc(d.secretsWanted, func(s kit.Secret) bool { return strings.EqualFold(s.Name, name) })
		switch {
		case isDeclaredSecret, (at < 0 || d.worker.Source() != project.Builtin) && secret.Is(name, value):
			return fmt.Errorf("%s is a secret, which does not belong on a command line or in speedwave.yml; use --secret-env %[1]s=VARIABLE or --secret-file %[1]s=PATH", name)
		case at >= 0:
			if err := d.set(d.settingsWanted[at], value); err != nil {
				return err
			}
		case d.declared && d.worker.Source() == project.Plugin && d.worker.Settings[name] == "":
			var names []string
			for _, setting := range d.settingsWanted {
				names = append(names, setting.Name)
			}
			return fmt.Errorf("it takes no setting %q; its settings are: %s", name, cmp.Or(strings.Join(names, ", "), "none"))
		default:
			d.worker.Settings[name] = value
		}
	}
	return nil
}

func (d *draft) set(setting kit.Setting, value string) (err error) {
	value = strings.TrimSpace(value)
	if d.worker.Source() == project.Plugin && secret.Is(setting.Name, value) { // typed at a prompt
		d.store(setting.Name, value)
		return nil
	}
	if setting.Kind == kit.File && value != "" {
		value, err = project.Abs(value)
	}
	d.worker.Settings[setting.Name] = value
	return err
}

func (d *draft) takeRights() error {
	w, asked := &d.worker, d.Worker
	w.AllowHosts = append(w.AllowHosts, asked.AllowHosts...)
	for _, mount := range asked.Mounts {
		if strings.HasPrefix(strings.TrimSpace(mount), ":") {
			return fmt.Errorf("mounts: %q names no folder", mount)
		}
		folder, writable := project.ParseMount(mount)
		folder, err := project.Abs(folder)
		if err != nil {
			return err
		}
		if w.Mounts = append(withoutMount(w.Mounts, folder), folder); writable {
			w.Mounts[len(w.Mounts)-1] += ":rw"
		}
	}
	w.Limits = plugin.Limits{
		Memory: cmp.Or(asked.Limits.Memory, w.Limits.Memory), CPUs: cmp.Or(asked.Limits.CPUs, w.Limits.CPUs), Pids: cmp.Or(asked.Limits.Pids, w.Limits.Pids),
	}
	if d.ReadOnly != nil {
		w.ReadOnly = *d.ReadOnly
	}
	return nil
}

func withoutMount(mounts []string, folder string) []string {
	return slices.DeleteFunc(mounts, func(mount string) bool {
		mounted, _ := project.ParseMount(mount)
		return mounted == folder
	})
}

func (d *draft) askForMissing() error {
	for _, setting := range d.settingsWanted {
		if !setting.Required || d.worker.Settings[setting.Name]+d.secrets[setting.Name] != "" {
			continue
		}
		if d.Ask == nil {
			return fmt.Errorf("it needs the setting %s (%s); pass --set %[1]s=VALUE", setting.Name, setting.Help)
		}
		value, err := d.Ask(setting.Name, setting.Help, false)
		if err == nil {
			err = d.set(setting, value)
		}
		if err != nil {
			return err
		}
	}
	for _, secret := range d.secretsWanted {
		value := d.secrets[secret.Name]
		if value == "" && secret.Required {
			if d.Ask == nil {
				return fmt.Errorf("it needs the secret %s (%s); pass --secret-env %[1]s=VARIABLE or --secret-file %[1]s=PATH, or run this on a terminal", secret.Name, secret.Help)
			}
			var err error
			if value, err = d.Ask(secret.Name, secret.Help, true); err != nil {
				return err
			}
		}
		if value != "" {
			d.store(secret.Name, value)
		}
	}
	return nil
}
