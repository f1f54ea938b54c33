package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"speedwave/hub/mcpwire"
)

const (
	rotateAt = 64 << 20
	// A record must be on disk within a second. syncDelay is half of that, and the sync itself may take the rest.
	syncDelay = 500 * time.Millisecond
	// lockWait lets a writer that is shutting down finish.
	lockWait = 3 * time.Second
)

// A Writer appends to one log. It is safe for concurrent use.
type Writer struct {
	// Authors counts the pieces of work that are about to append. With several, Append first lets the others join its write.
	Authors atomic.Int64

	files
	lock     *flock.Flock
	rotateAt int64

	// syncing orders the updates of the head file. It is taken before mu.
	syncing sync.Mutex

	mu     sync.Mutex
	file   *os.File // nil after a failure, until an Append has opened it again
	info   fs.FileInfo
	size   int64
	at     position
	torn   *Digest     // a dropped fragment that is not on record yet
	lost   int         // records whose loss is not on record yet
	timer  *time.Timer // set while there is something to sync
	failed error       // of the last sync, until an Append has reported it
	closed bool
	buf    []byte
	next   *batch // what waits for the next write
}

// A batch is records that share one write, and its outcome.
type batch struct {
	encoded []json.RawMessage
	err     error
}

// Open takes the lock of a log in dir and continues its chain. It creates what
// is missing, and repairs the unfinished line that a crash may have left.
func Open(dir string, log Log) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the audit folder: %w", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	f := files{dir, log}
	w := &Writer{files: f, lock: flock.New(f.path("lock")), rotateAt: rotateAt}
	if _, err := w.lock.TryLockContext(ctx, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another process is writing %s; stop it with `speedwave down` first", f.active())
	} else if err != nil {
		return nil, fmt.Errorf("lock the audit log: %w", err)
	}
	if err := w.resume(); err != nil {
		_ = w.lock.Close()
		return nil, fmt.Errorf("open the audit log: %w", err)
	}
	// Records a repair, if there was one. A full disk must not stop the start: the next Append then records it.
	_ = w.Append()
	return w, nil
}

// AppendTo is [Writer.Append] for a process that seldom writes, and takes turns with others.
func AppendTo(dir string, log Log, records ...Record) error {
	w, err := Open(dir, log)
	if err != nil {
		return err
	}
	return errors.Join(w.Append(records...), w.Close())
}

// Append puts the records in the file with one write: all of them, or on an
// error none. A Writer that has failed works again once the cause is gone.
func (w *Writer) Append(records ...Record) error {
	encoded := make([]json.RawMessage, len(records))
	for i, record := range records { // this needs no lock, unlike their place in the chain
		record.bound()
		encoded[i] = mcpwire.JSON(&record)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.next == nil {
		w.next = new(batch)
	}
	b := w.next
	if b.encoded = append(b.encoded, encoded...); w.Authors.Load() > 1 {
		w.mu.Unlock()
		runtime.Gosched()
		w.mu.Lock()
	}
	if w.next == b {
		w.next, b.err = nil, w.write(b.encoded)
	}
	if b.err != nil {
		return fmt.Errorf("the audit log cannot be written: %w", b.err)
	}
	return nil
}

// Note is Append for what has happened already, and so cannot be refused. If it
// fails, the next write that succeeds says how many records are missing.
func (w *Writer) Note(records ...Record) error {
	err := w.Append(records...)
	if err != nil {
		w.mu.Lock()
		w.lost += len(records)
		w.mu.Unlock()
	}
	return err
}

func (w *Writer) write(encoded []json.RawMessage) error {
	if err := w.prepare(); err != nil {
		return err
	}
	if w.lost > 0 {
		encoded = slices.Insert(encoded, 0, mcpwire.JSON(Record{Event: EventLost, Outcome: Failed, Count: w.lost}))
	}
	if w.torn != nil {
		encoded = slices.Insert(encoded, 0, mcpwire.JSON(Record{Event: EventRecovered, Cut: w.torn}))
	}
	if len(encoded) == 0 {
		return nil
	}
	at, now := w.at, time.Now()
	w.buf = w.buf[:0]
	for _, record := range encoded {
		w.buf, at = appendLine(w.buf, at, now, record)
	}
	if n, err := w.file.Write(w.buf); err != nil {
		// A full disk takes part of a write. If that part cannot be taken back
		// now, resume finds it as it would after a crash.
		if n > 0 && w.file.Truncate(w.size) != nil {
			w.release()
		}
		return err
	}
	w.at, w.size, w.torn, w.lost = at, w.size+int64(len(w.buf)), nil, 0
	if w.timer == nil {
		w.timer = time.AfterFunc(syncDelay, w.sync)
	}
	return nil
}

// prepare leaves the writer with an open active file that has room.
func (w *Writer) prepare() error {
	if w.closed {
		return fs.ErrClosed
	}
	if err := w.failed; err != nil {
		w.failed = nil
		return err
	}
	// Once per sync, see that nobody has replaced, moved or cut the file.
	if w.file != nil && w.timer == nil {
		if now, err := os.Stat(w.active()); err != nil || !os.SameFile(now, w.info) || now.Size() != w.size {
			w.release()
		}
	}
	if w.file != nil && w.size >= w.rotateAt {
		if err := w.rotate(); err != nil {
			return err
		}
	}
	if w.file == nil {
		return w.resume()
	}
	return nil
}

func (w *Writer) release() {
	_ = w.file.Close()
	w.file = nil
}

func (w *Writer) rotate() error {
	first := w.at.Seq
	err := scanForward(w.file, 0, w.size, func(l line) bool {
		var start Link
		if json.Unmarshal(l.text, &start) != nil || start.Seq == 0 {
			return true
		}
		first = start.Seq
		return false
	})
	if err != nil {
		return err
	}
	if err := w.file.Sync(); err != nil {
		return err
	}
	if _, err := os.Lstat(w.rotated(first)); err == nil {
		return fmt.Errorf("%s is in the way of rotation; move it out of the folder", w.rotated(first))
	}
	if err := os.Rename(w.active(), w.rotated(first)); err != nil {
		return err
	}
	w.release()
	return nil
}

// sync flushes the file and then moves the head, without holding up appends.
func (w *Writer) sync() {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	w.mu.Lock()
	file, at, due := w.file, w.at, w.timer != nil
	if due {
		w.timer.Stop()
		w.timer = nil
	}
	w.mu.Unlock()
	if !due || file == nil {
		return
	}
	if err := file.Sync(); err == nil {
		// If this fails, as on a full disk, the head names an older record, which is still correct.
		_ = w.writeHead(at)
	} else if !errors.Is(err, fs.ErrClosed) { // rotation has synced what it closed
		w.mu.Lock()
		w.failed = err
		w.mu.Unlock()
	}
}

// Close syncs the log and gives up its lock.
func (w *Writer) Close() error {
	w.mu.Lock()
	if w.lost > 0 {
		_ = w.write(nil) // records how many were lost
	}
	w.closed = true
	w.mu.Unlock()
	w.sync()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file != nil {
		w.release()
	}
	return errors.Join(w.failed, w.lock.Close())
}
