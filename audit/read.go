package audit

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"time"
)

// Last visits the last n records of the logs in dir that pass the filter, oldest first and merged by time. It reads
// backwards, so its cost depends on how far back those records lie and not on the size of the logs. An error of visit
// ends it.
func Last(dir string, n int, filter Filter, visit func(*Entry) error) error {
	_, err := look(dir, filter, visit, func(vs views) (marks, error) { return vs.findLast(n, filter) })
	return err
}

// Follow polls, because notices of changes do not work on folders that are shared with a VM.
const pollInterval = 100 * time.Millisecond

// Follow visits what [Last] does, and then each new record until ctx ends, across rotations and restarts. The logs
// need not exist yet.
func Follow(ctx context.Context, dir string, n int, filter Filter, visit func(*Entry) error) error {
	seen, err := look(dir, filter, visit, func(vs views) (marks, error) { return vs.findLast(n, filter) })
	for done := false; err == nil && !done; {
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			done = true
		}
		seen, err = look(dir, filter, visit, func(vs views) (marks, error) { return vs.findAfter(seen) })
	}
	return err
}

// look visits the records that pass the filter from where find says on, and returns the last entry of each log.
func look(dir string, filter Filter, visit func(*Entry) error, find func(views) (marks, error)) (seen marks, err error) {
	views, err := openViews(dir)
	if err != nil {
		return seen, err
	}
	defer views.close()
	starts, err := find(views)
	if err != nil {
		return seen, err
	}
	if seen, err = views.newest(); err != nil {
		return seen, err
	}
	return seen, views.replay(starts, filter, visit)
}

// ReadPeriod visits each log's records of a period newest first.
func ReadPeriod(dir string, period Period, visit func(*Entry)) error {
	views, err := openViews(dir)
	if err != nil {
		return err
	}
	defer views.close()
	for _, v := range views {
		for e, err := range v.entries(newestFirst, period.Since) {
			if err != nil {
				return err
			}
			if period.holds(e.Time) {
				visit(e)
			}
		}
	}
	return nil
}

// views are those of all logs, in the order of logs.
type views []*view

func openViews(dir string) (views, error) {
	var all views
	for _, log := range logs {
		v, err := files{dir, log}.view()
		if err != nil {
			all.close()
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}

func (vs views) close() {
	for _, v := range vs {
		v.close()
	}
}

// marks hold one entry of each log, or nil. A reader goes back to find them and then forward from them, so that it
// holds no other records however many it visits.
type marks [len(logs)]*Entry

// findLast returns where the last n records that pass the filter start.
func (vs views) findLast(n int, filter Filter) (starts marks, err error) {
	if n <= 0 {
		return starts, nil
	}
	var backward []iter.Seq2[*Entry, error]
	for _, v := range vs {
		backward = append(backward, v.entries(newestFirst, filter.Since))
	}
	err = merge(newestFirst, backward, func(log int, e *Entry) bool {
		if filter.matches(e) {
			starts[log] = e
			n--
		}
		return n > 0 && !filter.exhausted(e)
	})
	return starts, err
}

// findAfter returns where the records start that were written after those seen.
func (vs views) findAfter(seen marks) (starts marks, err error) {
	for log, v := range vs {
		for e, err := range v.entries(newestFirst, time.Time{}) {
			if err != nil {
				return starts, err
			}
			if seen[log] != nil && !e.follows(seen[log]) {
				break
			}
			starts[log] = e
		}
	}
	return starts, nil
}

// newest returns the last entry of each log.
func (vs views) newest() (last marks, err error) {
	for log, v := range vs {
		for e, err := range v.entries(newestFirst, time.Time{}) {
			if err != nil {
				return last, err
			}
			last[log], e.line.text = e, bytes.Clone(e.line.text)
			break
		}
	}
	return last, nil
}

// replay visits the records from starts on that pass the filter.
func (vs views) replay(starts marks, filter Filter, visit func(*Entry) error) error {
	var forward []iter.Seq2[*Entry, error]
	for log, start := range starts {
		if start != nil {
			forward = append(forward, vs[log].from(start).entries(oldestFirst, time.Time{}))
		}
	}
	var failed error
	err := merge(oldestFirst, forward, func(_ int, e *Entry) bool {
		if filter.matches(e) {
			failed = visit(e)
		}
		return failed == nil
	})
	return errors.Join(err, failed)
}

// merge visits the entries of all sources by time, until visit returns false.
// Each source keeps its own order, even if the clock was set back.
func merge(order direction, sources []iter.Seq2[*Entry, error], visit func(source int, e *Entry) bool) (err error) {
	heads := make([]*Entry, len(sources))
	nexts := make([]func() (*Entry, error, bool), len(sources))
	for i, source := range sources {
		next, stop := iter.Pull2(source)
		defer stop()
		nexts[i] = next
		if heads[i], err, _ = next(); err != nil {
			return err
		}
	}
	for {
		pick := -1
		for i, e := range heads {
			if e != nil && (pick < 0 || e.Time.Before(heads[pick].Time) == (order == oldestFirst)) {
				pick = i
			}
		}
		if pick < 0 || !visit(pick, heads[pick]) {
			return nil
		}
		if heads[pick], err, _ = nexts[pick](); err != nil {
			return err
		}
	}
}
