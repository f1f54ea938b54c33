package compose

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"speedwave/compose/gate"
	"speedwave/compose/plan"
	"speedwave/compose/project"
)

// LogLine is one line that a service wrote. Its text may be a third party's.
type LogLine struct {
	Time    time.Time
	Service string
	Level   string
	Text    string
}

// Logs passes the lines of one worker or service, or of all for an empty name, to show in the order of their times.
// A worker's lines include the connections that the gate refused it. With follow it goes on until ctx ends.
func (s Stack) Logs(ctx context.Context, name string, follow bool, show func(LogLine)) error {
	state, err := s.Project.State()
	if err != nil {
		return err
	}
	services, refusedOnly, err := s.logSources(name)
	if err != nil {
		return err
	}
	if state.Runtime == project.Docker && !state.Started {
		return fmt.Errorf("the logs of containers end with them: %w", s.Project.NotRunning())
	}

	var mu sync.Mutex
	var backlog []LogLine
	live := false
	flush := func() {
		mu.Lock()
		defer mu.Unlock()
		slices.SortStableFunc(backlog, func(a, b LogLine) int { return a.Time.Compare(b.Time) })
		for _, line := range backlog {
			show(line)
		}
		backlog, live = nil, true
	}
	defer flush()
	if follow {
		defer time.AfterFunc(500*time.Millisecond, flush).Stop()
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, service := range services {
		group.Go(func() error {
			var last time.Time
			return s.readLog(ctx, state, service, -1, follow, func(text string) {
				if refusal := gate.ParseRefusal(text); service == plan.Gate && refusedOnly && (refusal == nil || refusal.Client != name) {
					return
				}
				line := parseLogLine(service, text)
				line.Time = cmp.Or(line.Time, last) // a crash's trace has no times of its own
				last = line.Time
				mu.Lock()
				defer mu.Unlock()
				if live {
					show(line)
				} else {
					backlog = append(backlog, line)
				}
			})
		})
	}
	return group.Wait()
}

func (s Stack) logSources(name string) (services []string, isWorker bool, err error) {
	all := plan.Written(s.Project)
	if len(all) == 0 {
		return nil, false, s.Project.NotRunning()
	}
	if name == "" {
		return all, false, nil
	}
	worker, err := s.Project.Worker(name)
	switch {
	case err == nil && worker.Direct():
		return nil, false, fmt.Errorf("worker %s runs elsewhere and has no log here; `speedwave logs hub` shows how the hub gets on with it", name)
	case err == nil || slices.Contains(all, plan.WorkerService(name)): // it may run on while the config is broken
		wanted := []string{plan.WorkerService(name), plan.RefreshService(name), plan.Gate, name} // a worker may be called hub
		return slices.DeleteFunc(all, func(service string) bool { return !slices.Contains(wanted, service) }), true, nil
	case slices.Contains(all, name):
		return []string{name}, false, nil
	}
	return nil, false, fmt.Errorf("%w; hub, proxy, gate and bridge have logs too, where they run", err)
}

// readLog passes each line of a service's log to take. Of a container's it reads only the last lines, unless last is negative.
func (s Stack) readLog(ctx context.Context, state project.State, service string, last int, follow bool, take func(string)) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		if spec, _ := plan.WrittenSpec(s.Project, service); spec.Supervised {
			writer.CloseWithError(s.host().Log(ctx, service, follow, writer))
			return
		}
		engine, release, err := connect(ctx, state)
		defer release()
		if err == nil {
			err = engine.Stack(s.Project).Log(ctx, service, last, follow, writer)
		}
		writer.CloseWithError(err)
	}()
	for lines := bufio.NewReader(reader); ; {
		line, err := lines.ReadString('\n')
		if line = strings.TrimRight(line, "\r\n"); line != "" {
			take(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// recentLines is for explaining something else, so a log that cannot be read is just empty.
func (s Stack) recentLines(ctx context.Context, state project.State, service string, count int) []string {
	var lines []string
	_ = s.readLog(ctx, state, service, count, false, func(line string) { lines = append(lines[max(0, len(lines)-count+1):], line) })
	return lines
}

// lastWords returns the error with which a service last ended.
func (s Stack) lastWords(ctx context.Context, state project.State, service string) string {
	for _, line := range slices.Backward(s.recentLines(ctx, state, service, 10)) {
		if !strings.HasPrefix(line, "{") {
			return strings.TrimPrefix(line, "speedwave: ")
		}
	}
	return ""
}

func parseLogLine(service, text string) LogLine {
	line := LogLine{Service: strings.TrimPrefix(service, plan.WorkerService("")), Text: text}
	var entry struct {
		Time           time.Time
		Level, Message string
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &entry) != nil || json.Unmarshal([]byte(text), &fields) != nil || entry.Level == "" {
		return line
	}
	line.Time, line.Level, line.Text = entry.Time, entry.Level, entry.Message
	if refusal := gate.ParseRefusal(text); refusal != nil && service == plan.Gate {
		line.Text = refusal.Error()
		return line
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if key != "time" && key != "level" && key != "message" {
			line.Text = strings.TrimSpace(fmt.Sprintf("%s %s=%s", line.Text, key, fields[key]))
		}
	}
	return line
}
