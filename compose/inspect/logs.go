package inspect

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

	"speedwave/compose/plan"
	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/hub/control"
)

// LogLine is one line that a service wrote. Its text may be a third party's.
type LogLine struct {
	Time    time.Time
	Service string
	Level   string
	Text    string
	// about is the worker that a line of the gate concerns.
	about  string
	ending *control.Ending
}

// Logs passes the lines of one worker or service, or of all for an empty name, to show in the order of their times.
// A worker's lines include the connections that the gate refused it. With follow it goes on until ctx ends.
func Logs(ctx context.Context, p project.Project, name string, follow bool, show func(LogLine)) error {
	_, rt, err := open(p)
	if err != nil {
		return err
	}
	defer rt.Close()
	services, isWorker, err := logSources(p, name)
	if err != nil {
		return err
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
			return readLog(ctx, rt, service, -1, follow, func(text string) {
				line := parseLogLine(service, text)
				if service == runtime.Gate && isWorker && line.about != name {
					return
				}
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

func logSources(p project.Project, name string) (services []string, isWorker bool, err error) {
	all := runtime.Written(p)
	if len(all) == 0 {
		return nil, false, p.NotRunning()
	}
	if name == "" {
		return all, false, nil
	}
	config, configErr := Config(p)
	worker, err := config.Worker(p, name)
	err = cmp.Or(configErr, err)
	switch {
	case err == nil && worker.Direct():
		return nil, false, fmt.Errorf("worker %s runs elsewhere and has no log here; "+
			"`speedwave logs hub -p %s` shows how the hub gets on with it", name, p.Name)
	case err == nil || slices.Contains(all, plan.WorkerService(name)): // it may run on while the config is broken
		wanted := []string{plan.WorkerService(name), plan.RefreshService(name), runtime.Gate, name} // a worker may be called hub
		return slices.DeleteFunc(all, func(service string) bool { return !slices.Contains(wanted, service) }), true, nil
	case slices.Contains(all, name):
		return []string{name}, false, nil
	}
	return nil, false, fmt.Errorf("%w; hub, proxy, gate and bridge have logs too, where they run", err)
}

// readLog passes each line of a service's log to take. last is as for [runtime.Runtime].
func readLog(ctx context.Context, rt runtime.Runtime, service string, last int, follow bool, take func(string)) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(rt.Log(ctx, service, last, follow, writer)) }()
	lines := bufio.NewScanner(reader)
	for lines.Buffer(nil, 8<<20); lines.Scan(); { // more than a log's file holds
		if line := lines.Text(); line != "" {
			take(line)
		}
	}
	if errors.Is(lines.Err(), context.Canceled) {
		return nil
	}
	return lines.Err()
}

// LastWords returns the error with which a service last ended, or "".
func LastWords(ctx context.Context, rt runtime.Runtime, service string) (words string) {
	const recent = 10
	age := 0
	_ = readLog(ctx, rt, service, recent, false, func(line string) {
		if age++; !strings.HasPrefix(line, "{") {
			words, age = strings.TrimPrefix(line, "speedwave: "), 0
		} else if age >= recent {
			words = ""
		}
	})
	return words
}

// Ending is a way in which a service, or a process of it, was killed or crashed: how often, and when last.
type Ending struct {
	Service string `json:"service"`
	control.Ending
	Count int       `json:"count"`
	Time  time.Time `json:"time"`
}

// Describe tells what happened, and where to look.
func (e Ending) Describe(project string) string {
	what := map[bool]string{false: "ended and needed a restart", true: "lost a process"}[e.Child]
	when, name := e.Time.Local().Format(time.DateTime), strings.TrimPrefix(e.Service, plan.WorkerService(""))
	return fmt.Sprintf("%s %s at %s (%d in all): %v; see `speedwave logs %s -p %s`",
		e.Service, what, when, e.Count, e.Ending, name, project)
}

// addEndings takes those of the last day from a service's log, but none from before the project was started.
func (s *Status) addEndings(ctx context.Context, rt runtime.Runtime, service string, started time.Time) {
	_ = readLog(ctx, rt, service, 2000, false, func(text string) { // an engine that is away is reported already
		line := parseLogLine(service, text)
		if line.ending == nil || line.Time.Before(started) || time.Since(line.Time) > 24*time.Hour {
			return
		}
		how := *line.ending
		at := slices.IndexFunc(s.Endings, func(e Ending) bool { return e.Service == service && e.Ending == how })
		if at < 0 {
			at, s.Endings = len(s.Endings), append(s.Endings, Ending{Service: service, Ending: how})
		}
		s.Endings[at].Time, s.Endings[at].Count = line.Time, s.Endings[at].Count+1
	})
}

func parseLogLine(service, text string) LogLine {
	line := LogLine{Service: strings.TrimPrefix(service, plan.WorkerService("")), Text: text}
	var entry struct {
		Time                  time.Time
		Level, Message, About string
		Ending                *control.Ending
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &entry) != nil || json.Unmarshal([]byte(text), &fields) != nil || entry.Level == "" {
		return line
	}
	line.Time, line.Level, line.Text, line.about = entry.Time, entry.Level, entry.Message, entry.About
	line.ending = entry.Ending
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains([]string{"time", "level", "message", "about", control.EndingField}, key) {
			line.Text = strings.TrimSpace(fmt.Sprintf("%s %s=%s", line.Text, key, fields[key]))
		}
	}
	return line
}
