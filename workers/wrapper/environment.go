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

// Variables returns the names under which a program gets a secret.
func Variables(secret string) []string {
	return []string{secret, strings.ToUpper(strings.ReplaceAll(secret, "-", "_"))}
}

// prepare returns the command with the secrets filled in, and a scrubber of them.
func prepare(options Options) (*exec.Cmd, *kit.Scrubber, error) {
	// Starting in a folder that is gone would be reported as a missing program.
	if _, err := os.Stat(options.Dir); options.Dir != "" && err != nil {
		return nil, nil, fmt.Errorf("the server's working folder is not usable: %w", err)
	}
	env := append([]string{}, options.Env...) // nil would mean the wrapper's own
	var values, placeholders []string
	for _, name := range options.Secrets {
		value, err := tokens.Read(options.TokensDir, options.Name, name)
		if err != nil {
			return nil, nil, err
		}
		if strings.ContainsRune(value, 0) {
			return nil, nil, fmt.Errorf("the secret %s is not UTF-8 text; save it as such and %s", name, tokens.Replace(options.Name, name))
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
		return nil, nil, err
	}
	return &exec.Cmd{Path: program, Args: args, Env: env, Dir: options.Dir}, kit.NewScrubber(values...), nil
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
