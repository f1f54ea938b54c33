package cli

import (
	"bufio"
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"speedwave/workers/remote"
	"speedwave/workers/remote/remotetest"
)

// login runs `worker login` and consents at the address that it prints.
func (r *rig) login(worker string) {
	r.Helper()
	command := r.command("worker", "login", worker, "--no-browser")
	stderr, _ := command.StderrPipe()
	if err := command.Start(); err != nil {
		r.Fatal(err)
	}
	var said []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		said = append(said, lines.Text())
		if page := strings.TrimSpace(lines.Text()); strings.HasPrefix(page, "http") {
			remotetest.Consent(page)
		}
	}
	if err := command.Wait(); err != nil {
		r.Fatalf("worker login: %v\n%s", err, strings.Join(said, "\n"))
	}
}

// expireLogin moves the times in a worker's stored login into the past.
func (r *rig) expireLogin(worker string) {
	path := filepath.Join(r.TokensDir(worker), remote.GrantFile)
	grant, err := os.ReadFile(path)
	if err == nil {
		grant = regexp.MustCompile(`("(?:obtained|expiry)": ")\d{4}`).ReplaceAll(grant, []byte("${1}2000"))
		err = os.WriteFile(path, grant, 0o600)
	}
	if err != nil {
		r.Fatal(err)
	}
}

const loggedIn = "you are Bearer [REDACTED][speedwave]"

func TestOAuthIsRefreshedFromTheHost(t *testing.T) {
	inBothRuntimes(t, func(r *rig) {
		server := remotetest.New(r.T, time.Hour)
		r.up()
		r.fails("--oauth", "worker", "add", "notes", "--url", server.URL)
		r.run("worker", "add", "notes", "--url", server.URL, "--oauth")
		r.fails("speedwave worker login notes", "exec", "await notes.whoami()")
		r.login("notes")
		works := func() bool { stdout, _, _ := r.try("exec", "await notes.whoami()"); return stdout == loggedIn }
		for n := range 2 {
			r.expireLogin("notes")
			r.eventually("a call works on a refreshed token", func() bool { return works() && server.State().Refreshes > n })
		}

		// The token expires while nothing runs, and the worker is changed meanwhile.
		r.run("down")
		r.expireLogin("notes")
		r.run("worker", "set", "notes", "--read-only=false")
		r.up()
		r.eventually("it works after the restart", works)
		if refusals := server.State().Refusals; refusals > 0 {
			r.Errorf("a spent refresh token was sent %d times", refusals)
		}

		server.Revoke()
		r.fails("speedwave worker login notes", "exec", "await notes.whoami()")
		r.login("notes")
		r.eventually("it works after a new login", works)

		r.run("worker", "set", "notes", "--oauth=false", r.secret("Authorization", server.Key))
		r.returns(loggedIn, "await notes.whoami()")
		if secrets, err := r.Secrets("notes"); err != nil || len(secrets) != 1 {
			r.Errorf("want only the key, got %d secrets, %v", len(secrets), err)
		}
	})
}

func TestRemoteServerWithAKey(t *testing.T) {
	inBothRuntimes(t, func(r *rig) {
		server := remotetest.New(r.T, time.Hour)
		r.up()
		r.fails("refused the credentials", "worker", "add", "crm", "--url", server.URL, r.secret("Authorization", rand.Text()))
		r.run("worker", "add", "crm", "--url", server.URL, r.secret("Authorization", server.Key))
		r.returns(loggedIn, "await crm.whoami()")
	})
}
