package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"speedwave/hub/mcpwire"
	"speedwave/scripts/internal/rig"
)

// mocks are the names under which the one mock worker is added, once for each way that the hub has to a third party.
var mocks = []string{"plugin", "command", "remote", "direct"}

// soak is one run, and what it has seen so far.
type soak struct {
	options
	rig    *rig.Rig
	stack  *rig.Stack
	server *rig.Server
	// ledger is the file to which the workers add each write that they receive.
	ledger string

	numbered, answered atomic.Int64
	// upheavals is odd from a kill until the project has recovered.
	upheavals     atomic.Int64
	kills         map[string]int
	slowest       time.Duration
	before, after footprint

	mu                     sync.Mutex
	runaways, interrupted  int
	confirmed              []string // the writes that a client was told are done
	surprises, disclosures []string
}

func start(ctx context.Context, r *rig.Rig, o options) (*soak, error) {
	s := &soak{options: o, rig: r, kills: map[string]int{}, ledger: filepath.Join(r.Dir, "ledger", "writes.jsonl")}
	// A container may run as another user. The rig's own folder keeps everyone else out.
	folder := filepath.Dir(s.ledger)
	err := errors.Join(os.Mkdir(folder, 0o700), os.Chmod(folder, 0o755), os.WriteFile(s.ledger, nil, 0o600), os.Chmod(s.ledger, 0o666))
	if err != nil {
		return nil, err
	}
	plugin, err := rig.WorkerPlugin(ctx)
	if err != nil {
		return nil, err
	}
	if s.server, err = r.Serve("-ledger", s.ledger); err != nil {
		return nil, err
	}
	if s.stack, err = r.Up(ctx, o.runtime); err != nil {
		return nil, err
	}
	return s, errors.Join(
		s.stack.AddWorker(ctx, "plugin", "--plugin", plugin, "--secret-env", "MOCK_KEY=MOCK_KEY", "--mount", folder+":rw", "--", "-ledger", s.ledger),
		s.stack.AddWorker(ctx, "command", "--secret-env", "MOCK_KEY=MOCK_KEY", "--", r.WorkerProgram(), "-ledger", s.ledger),
		s.stack.AddWorker(ctx, "remote", "--url", s.server.URL+"/mcp", "--secret-env", "Authorization=MOCK_KEY"),
		s.stack.AddWorker(ctx, "direct", "--url", s.server.URL+"/mcp"),
		s.stack.AddRedmine(ctx),
	)
}

// endure is the whole run. A kill also ends whatever a process has leaked, so
// the hub is spared in the second half, and every other service in the last quarter.
func (s *soak) endure(ctx context.Context) (err error) {
	if err := s.phase(ctx, "warming up", 10, nil); err != nil {
		return err
	}
	if s.before, err = s.atRest(ctx, nil); err != nil {
		return err
	}
	s.surge(ctx)
	all, allButHub, children := s.victims()
	for _, phase := range []struct {
		name    string
		until   int
		victims []victim
	}{
		{"killing everything", 50, all},
		{"killing all but the hub", 75, allButHub},
		{"killing sandbox children and workers' programs", 100, children},
	} {
		if err := s.phase(ctx, phase.name, phase.until, phase.victims); err != nil {
			return err
		}
	}
	s.after, err = s.atRest(ctx, &s.before)
	return err
}

// surge has each client run a script with large values, all at once, and then another.
func (s *soak) surge(ctx context.Context) {
	began := time.Now()
	var clients sync.WaitGroup
	var busy atomic.Int64
	for range s.clients {
		clients.Go(func() {
			client := s.stack.Client()
			defer client.Close()
			for range 2 {
				if s.play(ctx, client, newSurge(int(s.numbered.Add(1)), s.largeMB)).Failed {
					busy.Add(1)
				}
			}
		})
	}
	clients.Wait()
	fmt.Fprintf(s.progress, "large values took %v; %d of %d scripts failed\n", time.Since(began).Round(time.Second), busy.Load(), 2*s.clients)
}

// phase runs the clients until the given percentage of the scripts is answered and each victim has had its turn.
func (s *soak) phase(ctx context.Context, name string, percent int, victims []victim) error {
	began := time.Now()
	var turnsTaken atomic.Bool
	over := func() bool { return turnsTaken.Load() && s.answered.Load()*100 >= int64(s.scripts*percent) }
	group, ctx := errgroup.WithContext(ctx)
	for range s.clients {
		group.Go(func() error {
			client := s.stack.Client()
			defer client.Close()
			for !over() && ctx.Err() == nil {
				s.play(ctx, client, newScript(int(s.numbered.Add(1))))
			}
			return ctx.Err()
		})
	}
	group.Go(func() error {
		for turn := 0; len(victims) > 0 && !over(); turn++ {
			if err := s.kill(ctx, victims[turn%len(victims)]); err != nil {
				return err
			}
			mcpwire.Pause(ctx, s.pause)
			turnsTaken.Store(turn+1 >= len(victims))
		}
		turnsTaken.Store(true)
		return nil
	})
	err := group.Wait()
	fmt.Fprintf(s.progress, "%s took %v; %d scripts so far\n", name, time.Since(began).Round(time.Second), s.answered.Load())
	return err
}

// play runs a script and notes its outcome. A kill excuses a failure, but never a wrong value.
func (s *soak) play(ctx context.Context, client *rig.Client, script script) rig.Result {
	before := s.upheavals.Load()
	result, err := script.run(ctx, client)
	disturbed := before%2 == 1 || s.upheavals.Load() != before
	if err == nil {
		s.answered.Add(1)
	}
	expected := script.expects(result, err)
	excused := !expected && disturbed && (err != nil || result.Failed)
	if excused {
		mcpwire.Pause(ctx, 100*time.Millisecond) // or an outage would use up the scripts
	}
	disclosed := s.rawValues(script.String(), result.Wire)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.disclosures = append(s.disclosures, disclosed...)
	switch {
	case excused:
		s.interrupted++
	case !expected:
		s.surprises = append(s.surprises, fmt.Sprintf("%v gave %.400q (error: %v)", script, result.Text, err))
	case script.runaway():
		s.runaways++
	case result.Blocks == 1: // a second one tells of writes that failed after the script's end
		s.confirmed = append(s.confirmed, script.writes...)
	}
	return result
}
