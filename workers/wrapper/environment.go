package wrapper

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"speedwave/workers/internal/tokens"
	"speedwave/workers/kit"
)

// invocation is a command with the secrets filled in.
type invocation struct {
	program  string
	args     []string
	env      []string
	scrubber *kit.Scrubber
}

// Variables returns the names under which a program gets a secret.
func Variables(secret string) []string {
	return []string{secret, strings.ToUpper(strings.ReplaceAll(secret, "-", "_"))}
}

func prepare(options Options) (*invocation, error) {
	// Starting in a folder that is gone would be reported as a missing program.
	if _, err := os.Stat(options.Dir); options.Dir != "" && err != nil {
		return nil, fmt.Errorf("the server's working folder is not usable: %w", err)
	}
	env := append([]string{}, options.Env...) // nil would mean the wrapper's own
	var values, placeholders []string
	for _, name := range options.Secrets {
		value, err := tokens.Read(options.TokensDir, options.Name, name)
		if err != nil {
			return nil, err
		}
		if strings.ContainsRune(value, 0) {
			return nil, fmt.Errorf("the secret %s is not UTF-8 text; save it as such and %s", name, tokens.Replace(options.Name, name))
		}
		values = append(values, value)
		for _, variable := range Variables(name) {
			env = append(env, variable+"="+value)
			placeholders = append(placeholders, "${"+variable+"}", value)
		}
	}
	args := slices.Clone(options.Command)
	expand := strings.NewReplacer(placeholders...)
	for i := 1; i < len(args); i++ {
		args[i] = expand.Replace(args[i])
	}
	program, err := findProgram(args[0], options.Env)
	if err != nil {
		return nil, err
	}
	// Environ keeps the last of two values, where programs would take the first.
	return &invocation{program: program, args: args, env: (&exec.Cmd{Env: env}).Environ(), scrubber: kit.NewScrubber(values...)}, nil
}

// findProgram searches the child's PATH, which exec.LookPath cannot be given.
func findProgram(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	path := os.Getenv("PATH")
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			path = value
		}
	}
	for _, dir := range filepath.SplitList(path) {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return program, nil
		}
	}
	return "", fmt.Errorf("the program %q is not in the worker's PATH; install it, or give its full path", name)
}
