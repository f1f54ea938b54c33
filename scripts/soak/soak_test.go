//go:build linux

package main

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"speedwave/compose/plan"
	"speedwave/compose/runtime/local"
	"speedwave/scripts/internal/rig"
)

// TestShortRun is a soak in which every victim has its turn. Afterwards it
// spoils what the run has left, to show that each check notices.
func TestShortRun(t *testing.T) {
	ctx := t.Context()
	r, err := rig.New(ctx)
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	// With no rest, the services still hold their garbage, which takes more room.
	s, err := start(ctx, r, options{runtime: local.Name, clients: 16, largeMB: 1, scripts: 2 * len(deck), pause: 100 * time.Millisecond, spareMB: 24, progress: t.Output()})
	must(t, err)
	must(t, s.endure(ctx))
	must(t, report(t.Output(), s.judge(ctx)))
	if all, _, _ := s.victims(); len(s.kills) != len(all) || s.runaways == 0 || s.interrupted == 0 {
		t.Errorf("the run was too gentle: kills %v, %d runaways, %d scripts interrupted", s.kills, s.runaways, s.interrupted)
	}

	t.Run("a wrong value", func(t *testing.T) {
		s.upheavals.Add(1) // which is no excuse
		s.play(ctx, s.stack.Client(), script{kind: kind{code: "return 1", value: "2"}})
		finds(t, s.judgeScripts(), `gave "1"`)
	})
	t.Run("a raw value in an answer", func(t *testing.T) {
		s.play(ctx, s.stack.Client(), script{kind: kind{code: `return "customer1@"`}}) // not enough of an address to be masked
		finds(t, s.judgeDisclosure(ctx), `) holds "customer1@"`)
	})
	t.Run("more processes", func(t *testing.T) {
		must(t, s.stack.AddWorker(ctx, "extra", "--", r.WorkerProgram()))
		s.after, err = s.measure(ctx)
		must(t, err)
		finds(t, s.judgeGrowth(), "processes of worker_extra: 0, then")
	})

	must(t, s.stack.Down())
	calls := filepath.Join(s.stack.AuditDir(), "audit-calls.jsonl")
	write := regexp.MustCompile(`(?m)^.*"ref":"` + s.confirmed[0] + `".*\n`)
	drop := func(text []byte) []byte { return write.ReplaceAll(text, nil) }
	repeat := func(text []byte) []byte { return append(text, write.Find(text)...) }
	chain := func() verdict { return s.judgeChain(ctx) }
	disclosure := func() verdict { return s.judgeDisclosure(ctx) }
	for _, c := range []struct {
		name, file string
		spoil      func([]byte) []byte
		judge      func() verdict
		want       string
	}{
		{"an unlogged write", calls, drop, s.judgeWrites, "received 1, logged 0"},
		{"a write logged twice", calls, repeat, s.judgeWrites, "received 1, logged 2"},
		{"a write sent twice", s.ledger, repeat, s.judgeWrites, "received 2, logged 1"},
		{"a lost write", s.ledger, drop, s.judgeWrites, "never received"},
		{"a token left in a write", s.ledger, replace("customer", "[EMAIL:"), s.judgeWrites, "with the address"},
		{"a gap in the log", calls, drop, chain, "BROKEN"},
		{"a credential in a file", s.stack.ConfigFile(), replace("#", "# "+r.Key), disclosure, "holds the workers' credential"},
	} {
		t.Run(c.name, func(t *testing.T) {
			intact, err := os.ReadFile(c.file)
			must(t, err)
			must(t, os.WriteFile(c.file, c.spoil(slices.Clone(intact)), 0o600))
			finds(t, c.judge(), c.want)
			must(t, os.WriteFile(c.file, intact, 0o600))
		})
	}
}

func TestGrowth(t *testing.T) {
	usage := rig.Usage{Processes: 2, Descriptors: 20, Anonymous: 20e6}
	before := footprint{services: map[string]rig.Usage{plan.Hub: usage}, containers: 3}
	for want, c := range map[string]struct {
		service    string
		usage      rig.Usage
		containers int
	}{
		"":                                     {plan.Hub, rig.Usage{Processes: 1, Descriptors: 24, Anonymous: 28e6}, 3},
		"containers: 3, then 4":                {plan.Hub, usage, 4},
		"processes of hub: 2, then 3":          {plan.Hub, rig.Usage{Processes: 3}, 3},
		"processes of stray: 0, then 1":        {rig.Stray, rig.Usage{Processes: 1}, 3},
		"descriptors of hub: 20, then 25":      {plan.Hub, rig.Usage{Descriptors: 25}, 3},
		"memory of hub: 20.0 MB, then 29.0 MB": {plan.Hub, rig.Usage{Anonymous: 29e6}, 3},
	} {
		after := footprint{services: maps.Clone(before.services), containers: c.containers}
		after.services[c.service] = c.usage
		if got := strings.Join(after.growthSince(before, 8), "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func replace(old, with string) func([]byte) []byte {
	return func(text []byte) []byte { return bytes.Replace(text, []byte(old), []byte(with), 1) }
}

// finds checks that a verdict fails the run, for the wanted reason.
func finds(t *testing.T, v verdict, want string) {
	t.Helper()
	var printed strings.Builder
	if err := report(&printed, []verdict{v}); err == nil || !strings.Contains(printed.String(), want) {
		t.Errorf("want a failure with %q, got %v:\n%s", want, err, &printed)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
