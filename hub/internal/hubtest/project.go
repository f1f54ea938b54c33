// Package hubtest runs a real hub in front of a real MCP server, for the tests
// of the hub and the relay. Their TestMain must call sandbox.RunIfChild.
package hubtest

import (
	"bytes"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/google/renameio/v2"

	"speedwave/hub"
	"speedwave/hub/control"
	"speedwave/hub/pii"
)

// patience is long enough for a loaded machine; only a failing test uses it up.
const patience = 30 * time.Second

// Project is a hub with one worker, crm.
type Project struct {
	Hub              *hub.Hub
	Worker           *Worker
	Options          hub.Options
	Client, Approver control.Client

	t      testing.TB
	config control.HubConfig
	server *http.Server
}

// Start runs a project until the test ends.
func Start(t testing.TB) *Project {
	dir := t.TempDir()
	p := &Project{
		t: t, Worker: NewWorker(t),
		Options:  hub.Options{ConfigFile: filepath.Join(dir, "hub.json"), KeyDir: filepath.Join(dir, "keys"), AuditDir: filepath.Join(dir, "audit"), Version: "test"},
		Client:   control.Client{Token: "for clients"},
		Approver: control.Client{Token: "for the approver"},
	}
	p.config = control.HubConfig{
		Project: "acme", ClientTokenHash: control.HashToken(p.Client.Token), ApproverTokenHash: control.HashToken(p.Approver.Token),
		Workers: []control.Worker{{Name: "crm", URL: p.Worker.URL}},
	}
	Must(t, pii.CreateKeys(p.Options.KeyDir))
	p.WriteConfig(func(*control.HubConfig) {})
	p.Up()
	t.Cleanup(p.Down)
	return p
}

// Up starts the hub, on the port that it had before, and waits for its worker.
func (p *Project) Up() {
	address := "127.0.0.1:0"
	if p.server != nil {
		address = p.server.Addr
	}
	listener, err := net.Listen("tcp", address)
	Must(p.t, err)
	p.Hub, err = hub.New(p.Options)
	Must(p.t, err)
	p.server = &http.Server{Addr: listener.Addr().String(), Handler: p.Hub}
	go p.server.Serve(listener) //nolint:errcheck // it ends with ErrServerClosed
	if p.Client.URL == "" {
		p.Client.URL = "http://" + p.server.Addr + "/mcp"
		p.Approver.URL = p.Client.URL
	}
	Eventually(p.t, "the worker is up", func() bool {
		status, err := p.Client.Refresh(p.t.Context(), "crm")
		return err == nil && status.State == control.Up
	})
}

// Stop ends the hub's work in good order, and leaves its connections open.
func (p *Project) Stop() { Must(p.t, p.Hub.Close()) }

// Down drops the connections first, as the death of the hub's process would.
func (p *Project) Down() {
	_ = p.server.Close() // it may be closed already
	p.Stop()
}

// WriteConfig changes the configuration file without telling the hub.
func (p *Project) WriteConfig(edit func(*control.HubConfig)) {
	edit(&p.config)
	revision, _ := strconv.Atoi(p.config.Revision) // none yet counts as zero
	p.config.Revision = strconv.Itoa(revision + 1)
	file, err := json.Marshal(p.config)
	Must(p.t, err)
	Must(p.t, renameio.WriteFile(p.Options.ConfigFile, file, 0o600))
}

// Configure changes the configuration and returns the status under it.
func (p *Project) Configure(edit func(*control.HubConfig)) control.Status {
	p.t.Helper()
	p.WriteConfig(edit)
	status, err := p.Client.Status(p.t.Context())
	if err != nil || status.Revision != p.config.Revision {
		p.t.Fatalf("revision %s is not in force: %+v, %v", p.config.Revision, status, err)
	}
	return status
}

// Question waits until a call waits for approval, and returns it.
func (p *Project) Question() control.Approval {
	p.t.Helper()
	var approvals []control.Approval
	Eventually(p.t, "a call waits for approval", func() bool {
		var err error
		approvals, err = p.Approver.Approvals(p.t.Context())
		return err == nil && len(approvals) > 0
	})
	return approvals[0]
}

// Record holds the fields of an audit record that tests look at.
type Record struct {
	Event, Client, Code, Type, Service, Method, Outcome, Answer, By string
	Layer, Category, Action                                         string
	Count                                                           int
	Params                                                          json.RawMessage
}

// Audit returns the records of the log "calls" or "hub", and the file itself.
func (p *Project) Audit(log string) (records []Record, file string) {
	content, err := os.ReadFile(filepath.Join(p.Options.AuditDir, "audit-"+log+".jsonl"))
	Must(p.t, err)
	for line := range bytes.Lines(content[:bytes.LastIndexByte(content, '\n')+1]) {
		var record Record
		Must(p.t, json.Unmarshal(line, &record))
		records = append(records, record)
	}
	return records, string(content)
}

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened that " + what)
		}
	}
}

// Receive waits for a value.
func Receive[T any](t testing.TB, what string, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("it never happened that " + what)
		panic("unreachable")
	}
}
