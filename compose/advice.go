package compose

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"speedwave/compose/project"
	"speedwave/compose/secret"
	"speedwave/workers/remote"
	"speedwave/workers/wrapper"
)

// advise warns of whatever in a saved worker is likely to differ from what the user meant.
func (s Stack) advise(request WorkerRequest, old, worker project.Worker, runtime project.Runtime) {
	name := request.Name
	if worker.Source() == project.Command {
		s.Say.Warn("worker %s runs on this machine as you, and is not isolated: it can read your files and reach any host", name)
	}
	for _, moved := range worker.Secrets {
		if secret.Generated(moved) && !slices.Contains(old.Secrets, moved) && request.Secrets[moved] == "" {
			s.Say.Step("A credential that you typed went to tokens/, and ${%s} stands for it in speedwave.yml", moved)
		}
	}
	if len(request.Worker.Mounts) > 0 && runtime != project.Local && os.Getuid() == 0 {
		s.Say.Warn("you are root and worker %s is not: it can use a mounted folder only as far as uid 65532 may", name)
	}
	if worker.OAuth && !remote.LoggedIn(s.Project.TokensDir(name)) {
		s.Say.Warn("worker %s cannot be used until you run `speedwave worker login %[1]s -p %s`", name, s.Project.Name)
	}
	// What held before the change has been said before.
	known := surprises(old, runtime)
	for _, surprise := range append(surprises(worker, runtime), overwritten(request, old, worker)...) {
		if !slices.Contains(known, surprise) {
			s.Say.Warn("worker %s %s", name, surprise)
		}
	}
}

var variableUse = regexp.MustCompile(`\$\{(\w+)\}`)

// surprises are the parts of a program's entry that do not do what they seem to.
// None is an error, as a program may be a shell that expands its own variables.
func surprises(w project.Worker, runtime project.Runtime) []string {
	var found, secrets []string
	for _, name := range w.Secrets {
		secrets = append(secrets, wrapper.Variables(name)...)
	}
	for _, use := range variableUse.FindAllStringSubmatch(strings.Join(w.Command, " "), -1) {
		if _, isSetting := w.Settings[use[1]]; !isSetting && !slices.Contains(secrets, use[1]) {
			found = append(found, fmt.Sprintf("gets %s in its arguments as it stands, because it has no secret %s", use[0], use[1]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.Settings)) {
		if use := variableUse.FindString(w.Settings[name]); use != "" {
			found = append(found, fmt.Sprintf("gets %s in its setting %s as it stands; only arguments are filled in, so give the whole value as a secret", use, name))
		}
		isProxy := strings.EqualFold(name, "HTTP_PROXY") || strings.EqualFold(name, "HTTPS_PROXY")
		if isProxy && runtime != project.Local && !w.OnHost() {
			found = append(found, fmt.Sprintf("cannot reach the proxy in its setting %s, as the gate is its only way out; --unset it, and run `speedwave up` with HTTPS_PROXY in your shell", name))
		}
	}
	return found
}

// overwritten names what a plugin had, perhaps from the user, and has lost to its manifest in a new build.
func overwritten(request WorkerRequest, old, w project.Worker) []string {
	var found []string
	if request.Worker.Plugin == "" {
		return nil
	}
	replaced := func(what, was, now, asked, flag string) {
		if was != "" && was != now && asked == "" {
			found = append(found, fmt.Sprintf("now has its manifest's %s (%s) in place of %s; to go back, run `speedwave worker set` with %s", what, cmp.Or(now, "none"), was, flag))
		}
	}
	replaced("memory limit", old.Limits.Memory, w.Limits.Memory, request.Worker.Limits.Memory, "--memory")
	replaced("command", strings.Join(old.Command, " "), strings.Join(w.Command, " "), strings.Join(request.Worker.Command, " "), "that after --")
	return found
}

// entryPointAdvice is for those who expect `docker run`, which hands its arguments to the entry point.
func entryPointAdvice(w project.Worker) string {
	if w.Source() != project.Image || len(w.Command) == 0 || strings.HasPrefix(w.Command[0], "-") {
		return ""
	}
	return ". What follows -- replaces the image's entry point too, so it has to start with the program"
}
