package source

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"speedwave/workers/wrapper"
)

var variableUse = regexp.MustCompile(`\$\{(\w+)\}`)

// Surprises are the parts of a program's entry that do not do what they seem to, in a runtime that isolates or not.
// None is an error, as a program may be a shell that expands its own variables.
func (w Worker) Surprises(isolated bool) (found []string) {
	if w.Role().Adapter.Program == nil {
		return nil
	}
	var secrets []string
	for _, name := range w.Secrets {
		secrets = append(secrets, wrapper.Variables(name)...)
	}
	_, args := w.Source.typed()
	for _, use := range variableUse.FindAllStringSubmatch(strings.Join(args, " "), -1) {
		if _, isSetting := w.Settings[use[1]]; !isSetting && !slices.Contains(secrets, use[1]) {
			found = append(found, fmt.Sprintf("gets %s in its arguments as it stands, because it has no secret %s", use[0], use[1]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.Settings)) {
		if use := variableUse.FindString(w.Settings[name]); use != "" {
			found = append(found, fmt.Sprintf("gets %s in its setting %s as it stands; "+
				"only arguments are filled in, so give the whole value as a secret", use, name))
		}
		isProxy := strings.EqualFold(name, "HTTP_PROXY") || strings.EqualFold(name, "HTTPS_PROXY")
		if isProxy && isolated && !w.Role().OnHost {
			found = append(found, fmt.Sprintf("cannot reach the proxy in its setting %s, as the gate is its only way out; "+
				"--unset it, and run `speedwave up` with HTTPS_PROXY in your shell", name))
		}
	}
	return found
}
