package audit

import (
	"bufio"
	"context"
	"errors"
	"io"
	"iter"
	"time"
)

// TailOptions say what [Tail] and [Follow] print. The zero value prints every
// new record for people, without colour.
type TailOptions struct {
	// Last is how many of the existing records to print.
	Last int
	Filter
	// JSON prints the stored lines.
	JSON  bool
	Color bool
}

// Tail prints the last records of the logs in dir, merged by time. It reads
// backwards, so its cost depends on how far back those records lie and not on
// the size of the logs. It returns how many it found.
func Tail(w io.Writer, dir string, opts TailOptions) (int, error) {
	views, err := openViews(dir)
	if err != nil {
		return 0, err
	}
	defer views.close()
	out := bufio.NewWriter(w)
	found, err := views.printLast(newPrinter(out, opts), opts)
	return found, errors.Join(err, out.Flush())
}

const pollInterval = 100 * time.Millisecond

// Follow prints what [Tail] does, and then each new record until ctx ends,
// across rotations and restarts. The logs need not exist yet.
func Follow(ctx context.Context, w io.Writer, dir string, opts TailOptions) error {
	views, err := openViews(dir)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	p := newPrinter(out, opts)
	_, err = views.printLast(p, opts)
	var cursors []*cursor
	for i, v := range views {
		c, cursorErr := newCursor(files{dir, logs[i]}, v)
		defer c.close()
		cursors, err = append(cursors, c), errors.Join(err, cursorErr)
	}
	// Polling works where change notices do not: on folders shared with a VM.
	tick := time.NewTicker(pollInterval)
	defer tick.Stop()
	for done := false; ; {
		if err = errors.Join(err, out.Flush()); err != nil || done {
			return err
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
			done = true
		}
		var news []iter.Seq2[*entry, error]
		for _, c := range cursors {
			news = append(news, c.news)
		}
		err = p.printAll(news, opts.Filter)
	}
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

// printLast reads back to find where to start, and then forward to print, so
// that it holds no records however many are asked for.
func (vs views) printLast(p *printer, opts TailOptions) (int, error) {
	if opts.Last <= 0 {
		return 0, nil
	}
	var backward, forward []iter.Seq2[*entry, error]
	for _, v := range vs {
		backward = append(backward, v.entries(newestFirst))
	}
	starts, found := make([]*entry, len(vs)), 0
	err := merge(newestFirst, backward, func(log int, e *entry) bool {
		if opts.matches(e) {
			starts[log], found = e, found+1
		}
		return found < opts.Last && !opts.exhausted(e)
	})
	if err != nil {
		return 0, err
	}
	for log, start := range starts {
		if start != nil {
			forward = append(forward, vs[log].from(start).entries(oldestFirst))
		}
	}
	return found, p.printAll(forward, opts.Filter)
}

func (p *printer) printAll(sources []iter.Seq2[*entry, error], filter Filter) error {
	return merge(oldestFirst, sources, func(_ int, e *entry) bool {
		if filter.matches(e) {
			p.print(e)
		}
		return true
	})
}

// merge visits the entries of all sources by time, until visit returns false.
// Each source keeps its own order, even if the clock was set back.
func merge(order direction, sources []iter.Seq2[*entry, error], visit func(source int, e *entry) bool) (err error) {
	heads := make([]*entry, len(sources))
	nexts := make([]func() (*entry, error, bool), len(sources))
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
