package audit

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"time"

	"speedwave/hub/mcpwire"
)

// Last visits the last n records of the logs in dir that pass the filter, oldest first and merged by time. It reads
// backwards, so its cost depends on how far back those records lie and not on the size of the logs. An error of visit
// ends it.
func Last(dir string, n int, filter Filter, visit func(*Entry) error) error {
	vs := openViews(dir)
	return vs.replay(vs.findLast(n, filter), filter, visit)
}

// Follow polls, because notices of changes do not work on folders that are shared with a VM.
const pollInterval = 100 * time.Millisecond

// Follow visits what [Last] does, and then each new record until ctx ends, across rotations and restarts. The logs
// need not exist yet.
func Follow(ctx context.Context, dir string, n int, filter Filter, visit func(*Entry) error) error {
	vs := openViews(dir)
	seen := vs.newest()
	err := vs.replay(vs.findLast(n, filter), filter, visit)
	for alive := true; err == nil && alive; {
		alive = mcpwire.Pause(ctx, pollInterval)
		vs = openViews(dir)
		starts := vs.findAfter(seen)
		seen = vs.newest()
		err = vs.replay(starts, filter, visit)
	}
	return err
}

// Read visits the records of all logs from a time on, oldest first. An error of visit ends it.
func Read(dir string, since time.Time, visit func(*Entry) error) (err error) {
	vs := openViews(dir)
	vs.merge(oldestFirst, since, func(_ int, e *Entry) bool {
		err = visit(e)
		return err == nil
	})
	return cmp.Or(vs.close(), err)
}

// ReadPeriod visits each log's records of a period newest first.
func ReadPeriod(dir string, period Period, visit func(*Entry)) error {
	vs := openViews(dir)
	for _, v := range vs {
		for e := range v.entries(newestFirst, period.Since) {
			if period.Holds(e.Time) {
				visit(e)
			}
		}
	}
	return vs.close()
}

// views are those of all logs, in the order of logs.
type views [len(logs)]*view

func openViews(dir string) (vs views) {
	for i, log := range logs {
		vs[i] = filesIn(dir, log).view()
	}
	return vs
}

func (vs views) close() (err error) {
	for _, v := range vs {
		err = cmp.Or(err, v.close())
	}
	return err
}

// marks hold one entry of each log, or nil. A reader goes back to find them and then forward from them, so that it
// holds no other records however many it visits.
type marks [len(logs)]*Entry

// findLast returns where the last n records that pass the filter start.
func (vs views) findLast(n int, filter Filter) (starts marks) {
	if n <= 0 {
		return starts
	}
	vs.merge(newestFirst, filter.Since, func(log int, e *Entry) bool {
		if filter.matches(e) {
			starts[log] = e
			n--
		}
		return n > 0 && !filter.exhausted(e)
	})
	return starts
}

// findAfter returns where the records start that were written after those seen.
func (vs views) findAfter(seen marks) (starts marks) {
	for log, v := range vs {
		for e := range v.entries(newestFirst, time.Time{}) {
			if seen[log] != nil && !e.follows(seen[log]) {
				break
			}
			starts[log] = e
		}
	}
	return starts
}

// newest returns the last entry of each log.
func (vs views) newest() (last marks) {
	for log, v := range vs {
		for e := range v.entries(newestFirst, time.Time{}) {
			last[log], e.line.text = e, bytes.Clone(e.line.text)
			break
		}
	}
	return last
}

// replay visits the records from starts on that pass the filter, and closes the views.
func (vs views) replay(starts marks, filter Filter, visit func(*Entry) error) (err error) {
	for log, start := range starts {
		vs[log].skipTo(start)
	}
	vs.merge(oldestFirst, time.Time{}, func(_ int, e *Entry) bool {
		if filter.matches(e) {
			err = visit(e)
		}
		return err == nil
	})
	return cmp.Or(vs.close(), err)
}

// merge visits the entries of all logs by time, until visit returns false.
// Each log keeps its own order, even if the clock was set back.
func (vs views) merge(order direction, since time.Time, visit func(log int, e *Entry) bool) {
	var heads marks
	var nexts [len(logs)]func() (*Entry, bool)
	for log, v := range vs {
		next, stop := iter.Pull(v.entries(order, since))
		defer stop()
		nexts[log] = next
		heads[log], _ = next()
	}
	for {
		pick := -1
		for log, e := range heads {
			if e != nil && (pick < 0 || e.Time.Before(heads[pick].Time) == (order == oldestFirst)) {
				pick = log
			}
		}
		if pick < 0 || !visit(pick, heads[pick]) {
			return
		}
		heads[pick], _ = nexts[pick]()
	}
}
