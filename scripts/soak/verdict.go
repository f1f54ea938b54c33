package main

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"speedwave/audit"
)

// A verdict is the outcome of one check, which holds if it has no faults.
type verdict struct {
	check, summary string
	faults         []string
}

func (v *verdict) fault(format string, args ...any) {
	v.faults = append(v.faults, fmt.Sprintf(format, args...))
}

// failIf makes a fault of an error.
func (v *verdict) failIf(err error) {
	if err != nil {
		v.fault("%v", err)
	}
}

func (s *soak) judge(ctx context.Context) []verdict {
	return []verdict{s.judgeScripts(), s.judgeWrites(), s.judgeChain(ctx), s.judgeDisclosure(ctx), s.judgeGrowth()}
}

func (s *soak) judgeScripts() verdict {
	kills := 0
	for _, n := range s.kills {
		kills += n
	}
	return verdict{"scripts", fmt.Sprintf("%d answered, %d runaways stopped, %d interrupted by %d kills (%d of the hub); slowest recovery %v",
		s.answered.Load(), s.runaways, s.interrupted, kills, s.kills["the hub"], s.slowest.Round(100*time.Millisecond)), s.surprises}
}

func (s *soak) judgeGrowth() verdict {
	return verdict{"growth", fmt.Sprintf("before: %v; after: %v", s.before, s.after), s.after.growthSince(s.before, s.spareMB)}
}

func (s *soak) judgeChain(ctx context.Context) verdict {
	v := verdict{check: "chain", summary: "speedwave audit verify"}
	_, err := s.stack.Run(ctx, "audit", "verify")
	v.failIf(err)
	return v
}

// write holds the arguments of the worker's tool record.
type write struct {
	Ref, Mail string
	ID        int
}

// judgeWrites compares three accounts: the workers', the audit log's and the clients'.
// The log may have more than the workers, since a call is written before it is sent.
func (s *soak) judgeWrites() verdict {
	v := verdict{check: "writes"}
	received, logged := map[string]int{}, map[string]int{}
	ledger, err := os.ReadFile(s.ledger)
	v.failIf(err)
	for line := range bytes.Lines(ledger) {
		var w write
		v.failIf(json.Unmarshal(line, &w))
		received[w.Ref]++
		if w.ID != 0 && w.Mail != fmt.Sprintf("customer%d@example.com", w.ID) {
			v.fault("%s reached its worker with the address %q", w.Ref, w.Mail)
		}
	}
	v.failIf(audit.ReadPeriod(s.stack.AuditDir(), audit.Period{}, func(e *audit.Entry) {
		var w write
		if e.Event == audit.EventCall && e.Type == "WRITE" && json.Unmarshal(e.Params, &w) == nil {
			logged[w.Ref]++
		}
	}))
	if len(received) == 0 {
		v.fault("no worker received a write")
	}
	for _, ref := range slices.Sorted(maps.Keys(received)) {
		if received[ref] != 1 || logged[ref] != 1 {
			v.fault("%s: received %d, logged %d", ref, received[ref], logged[ref])
		}
	}
	for _, ref := range s.confirmed {
		if received[ref] == 0 {
			v.fault("%s: confirmed to its client, but never received", ref)
		}
	}
	v.summary = fmt.Sprintf("%d received by workers, %d in the audit log, %d confirmed to clients", len(received), len(logged), len(s.confirmed))
	return v
}

// judgeDisclosure adds to what the clients saw: the project's files but for its
// credentials, and what its commands print.
func (s *soak) judgeDisclosure(ctx context.Context) verdict {
	v := verdict{check: "raw values", faults: slices.Clone(s.disclosures)}
	commands := []string{"logs", "status", "audit tail -n 2000", "audit stats", "audit report -o " + s.stack.Path("report.html")}
	for _, command := range commands {
		printed, err := s.stack.Run(ctx, strings.SplitN(command, " ", 4)...)
		v.failIf(err)
		v.faults = append(v.faults, s.rawValues("speedwave "+command, printed)...)
	}
	files := 0
	err := filepath.WalkDir(string(s.stack.Home), func(path string, entry fs.DirEntry, err error) error {
		if path == s.stack.TokensDir("") {
			return fs.SkipDir
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		text, err := os.ReadFile(path)
		if isProgram := bytes.HasPrefix(text, []byte(elf.ELFMAG)); !isProgram { // programs have such values as examples
			files++
			v.faults = append(v.faults, s.rawValues(path, text)...)
		}
		return err
	})
	v.failIf(err)
	v.summary = fmt.Sprintf("looked at every answer, %d files and the output of %d commands", files, len(commands))
	return v
}

// personal matches the values that the mock worker and the scripts make up. Each
// starts with plain text, which keeps a search through the whole audit log quick.
var personal = []*regexp.Regexp{
	regexp.MustCompile(`customer\d+@`), regexp.MustCompile(`4111 ?1111 ?1111`), regexp.MustCompile(`Tr0ub4dor-\d`),
}

func (s *soak) rawValues(where string, text []byte) (found []string) {
	for _, pattern := range personal {
		if value := pattern.Find(text); value != nil {
			found = append(found, fmt.Sprintf("%s holds %q", where, value))
		}
	}
	if bytes.Contains(text, []byte(s.rig.Key)) {
		found = append(found, where+" holds the workers' credential")
	}
	return found
}
