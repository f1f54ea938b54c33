package audit

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// resume opens the active file and finds where the chain goes on.
func (w *Writer) resume() (err error) {
	if w.file, err = os.OpenFile(w.active(), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			w.release()
		}
	}()
	if err := w.finishLine(); err != nil {
		return err
	}
	v := w.view()
	stored, err := v.lastRecord()
	if err := cmp.Or(v.close(), err); err != nil {
		return err
	}
	vouched, err := w.readHead()
	if err != nil && !errors.Is(err, errDamagedHead) {
		return err
	}
	// The chain continues from the furthest point known, so that new records
	// never cover up the removal or edit of older ones.
	w.at = slices.MaxFunc([]position{w.at, vouched, stored}, func(a, b position) int { return cmp.Compare(a.Seq, b.Seq) })
	return nil
}

// finishLine makes the active file end in a line end. A fragment is dropped:
// its Append never returned, so the call that it describes was never sent.
func (w *Writer) finishLine() (err error) {
	if w.info, err = w.file.Stat(); err != nil {
		return err
	}
	w.size = w.info.Size()
	var last line
	err = scanBackward(w.file, w.size, func(l line) bool { last = l; return false })
	if err != nil || !last.unfinished {
		return err
	}
	if len(last.text) == 0 || json.Valid(last.text) {
		n, err := w.file.WriteString("\n")
		w.size += int64(n)
		return err
	}
	sum := sha256.New()
	n, err := io.Copy(sum, io.NewSectionReader(w.file, last.start, last.end-last.start))
	if err != nil {
		return err
	}
	if err := w.file.Truncate(last.start); err != nil {
		return err
	}
	w.size, w.torn = last.start, &Digest{Bytes: n, SHA256: hex.EncodeToString(sum.Sum(nil))}
	return nil
}

// lastRecord returns the position of the newest line that reads as a record.
func (v *view) lastRecord() (position, error) {
	for l := range v.lines(newestFirst) {
		var last Link
		if json.Unmarshal(l.text, &last) != nil || last.Seq == 0 {
			continue
		}
		if last.Version > formatVersion && intact(l.text) {
			return position{}, newerFormat(l.path, last.Version)
		}
		return positionOf(last.Seq, l.text), nil
	}
	return position{}, nil
}

func newerFormat(path string, version int) error {
	return fmt.Errorf("%s holds records of format %d, and this release knows format %d; upgrade speedwave", path, version, formatVersion)
}
