package audit

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"speedwave/hub/text"
)

// Log names one of a project's logs.
type Log string

// The hub writes the first two logs, and the model proxy the third.
const (
	Calls Log = "audit-calls"
	Hub   Log = "audit-hub"
	Proxy Log = "audit-proxy"
)

var logs = [...]Log{Calls, Hub, Proxy}

// files locates the files of one log.
type files struct {
	dir string
	log Log
}

func (f files) path(suffix string) string { return filepath.Join(f.dir, string(f.log)+"."+suffix) }
func (f files) active() string            { return f.path("jsonl") }
func (f files) rotated(first uint64) string {
	return f.path(strconv.FormatUint(first, 10) + ".jsonl")
}

// segments lists the rotated files, oldest first, by the number of their first record.
func (f files) segments() ([]uint64, error) {
	names, err := os.ReadDir(f.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var found []uint64
	for _, name := range names {
		number := strings.TrimSuffix(strings.TrimPrefix(name.Name(), string(f.log)+"."), ".jsonl")
		if first, err := strconv.ParseUint(number, 10, 64); err == nil && name.Name() == filepath.Base(f.rotated(first)) {
			found = append(found, first)
		}
	}
	slices.Sort(found)
	return found, nil
}

// head is the stored position of the last record known to be on disk. Without
// it, a log that lost its newest records would look complete.
type head struct {
	Version int    `json:"v"`
	Seq     uint64 `json:"seq"`
	Hash    string `json:"hash"`
}

var errDamagedHead = errors.New("the head file is damaged")

// readHead returns the zero position if there is no head file.
func (f files) readHead() (position, error) {
	data, err := text.ReadBytes(f.path("head"), text.MaxFile)
	if errors.Is(err, fs.ErrNotExist) {
		return position{}, nil
	} else if err != nil {
		return position{}, err
	}
	var h head
	if json.Unmarshal(trimLine(data), &h) != nil {
		return position{}, errDamagedHead
	}
	at := position{seq: h.Seq}
	hash, err := hex.DecodeString(h.Hash)
	if err != nil || len(hash) != len(at.hash) {
		return position{}, errDamagedHead
	}
	copy(at.hash[:], hash)
	return at, nil
}

func (f files) writeHead(at position) error {
	data, err := json.Marshal(head{formatVersion, at.seq, hex.EncodeToString(at.hash[:])})
	if err != nil {
		return err
	}
	return renameio.WriteFile(f.path("head"), append(data, '\n'), 0o600, renameio.WithTempDir(f.dir))
}

// A view is a log's files at one moment, oldest first. It holds the active file
// open, so a rotation during a read neither hides records nor repeats them.
type view struct {
	paths  []string
	active *os.File // nil if there is none, else the last of paths
	size   int64    // of active
	oldest uint64   // the number in the name of the oldest rotated file, if there is one
	// offset and began are the place and time at which a forward read starts.
	offset int64
	began  time.Time
}

// from returns the part of the view that starts with an entry.
func (v *view) from(e *Entry) *view {
	part := *v
	part.paths, part.offset, part.began = v.paths[slices.Index(v.paths, e.line.path):], e.line.start, e.Time
	return &part
}

func (f files) view() (*view, error) {
	v := &view{}
	var info fs.FileInfo
	active, err := os.Open(f.active())
	if err == nil {
		v.active = active
		info, err = active.Stat()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		v.close()
		return nil, err
	}
	segments, err := f.segments()
	if err != nil {
		v.close()
		return nil, err
	}
	if len(segments) > 0 {
		v.oldest = segments[0]
	}
	for _, first := range segments {
		if now, err := os.Stat(f.rotated(first)); err == nil && os.SameFile(info, now) {
			break // the active file was rotated just now
		}
		v.paths = append(v.paths, f.rotated(first))
	}
	if info != nil {
		v.paths, v.size = append(v.paths, f.active()), info.Size()
	}
	return v, nil
}

func (v *view) close() {
	if v.active != nil {
		_ = v.active.Close()
	}
}

func (v *view) isActive(i int) bool { return v.active != nil && i == len(v.paths)-1 }

// read calls use with the i-th file and its size.
func (v *view) read(i int, use func(file *os.File, size int64) error) error {
	if v.isActive(i) {
		return use(v.active, v.size)
	}
	file, err := os.Open(v.paths[i])
	if err != nil {
		return fmt.Errorf("read a rotated audit file: %w", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return use(file, info.Size())
}
