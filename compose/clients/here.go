package clients

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"speedwave/compose/project"
)

// This file applies the package to the running process and its working folder.

func here(p project.Project) (Machine, Connection, error) {
	machine, machineErr := ThisMachine()
	conn, err := NewConnection(p)
	return machine, conn, errors.Join(machineErr, err)
}

// ReviewHere is [ReviewFolder] for a project.
func ReviewHere(p project.Project) Review {
	machine, conn, err := here(p)
	if err != nil {
		return Review{Unmasked: err}
	}
	return ReviewFolder(machine, conn)
}

// LaunchHere returns the arguments and environment with which a program uses a project's proxy.
func LaunchHere(p project.Project, program []string) (args, env []string, err error) {
	machine, conn, err := here(p)
	if err != nil {
		return nil, nil, err
	}
	if conn.Binary, err = Binary(); err != nil {
		conn.Binary, err = os.Executable() // a temporary one lasts as long as the session
	}
	if err != nil {
		return nil, nil, err
	}
	// The file holds the proxy's secret address, so it lies with the keys.
	launch, err := PrepareLaunch(machine, conn, program, filepath.Join(filepath.Dir(p.KeyDir()), "claude-settings.json"))
	if err != nil {
		return nil, nil, err
	}
	launch.Env["SPEEDWAVE_PROJECT"] = p.Name
	env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return launch.Env[name] != ""
	})
	for name, value := range launch.Env {
		env = append(env, name+"="+value)
	}
	return launch.Args, env, nil
}

// SessionProject is for Claude Code's hook. It returns the project whose proxy the session uses, which is "" for a
// session that goes unmasked by the user's word, and fails for any other.
func SessionProject(home project.Home) (string, error) {
	projects, listErr := home.Projects()
	machine, err := ThisMachine()
	if err := errors.Join(listErr, err); err != nil {
		return "", err
	}
	var connections []Connection
	for _, p := range projects {
		if conn, err := NewConnection(p); err == nil { // one damaged project does not stop the others
			connections = append(connections, conn)
		}
	}
	return CheckSession(machine, connections, StartingBaseURL(machine))
}
