package audit

import (
	"cmp"
	"crypto/sha256"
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

// The hub writes the first two logs, the model proxy and the gate one each, and commands on the host the last.
const (
	Calls Log = "audit-calls"
	Hub   Log = "audit-hub"
	Proxy Log = "audit-proxy"
	Gate  Log = "audit-gate"
	Host  Log = "audit-host"
)

var logs = [...]Log{Calls, Hub, Proxy, Gate, Host}

// GateDir is the folder of the [Gate] log. The gate faces the network, so it must not be able to write to the others.
func GateDir(dir string) string { return filepath.Join(dir, "gate") }

// filesIn locates a log in a project's audit folder.
func filesIn(dir string, log Log) files {
	if log == Gate {
		dir = GateDir(dir)
	}
	return files{dir, log}
}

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

// A position is the end of a chain: its last record's number and hash. The head file holds that of the last record
// known to be on disk. Without it, a log that lost its newest records would look complete.
type position struct {
	Seq  uint64 `json:"seq"`
	Hash string `json:"hash"` // in hex, and empty before the first record
}

// positionOf returns the end of a chain whose last line is that of record seq.
func positionOf(seq uint64, line []byte) position {
	sum := sha256.Sum256(line)
	return position{seq, hex.EncodeToString(sum[:])}
}

var noHash = strings.Repeat("0", 2*sha256.Size)

// prev returns the hash by which the next record links to the chain.
func (at position) prev() string { return cmp.Or(at.Hash, noHash) }

var errDamagedHead = errors.New("the head file is damaged")

// readHead returns the zero position if there is no head file.
func (f files) readHead() (position, error) {
	data, err := text.ReadBytes(f.path("head"), text.MaxFile)
	if errors.Is(err, fs.ErrNotExist) {
		return position{}, nil
	} else if err != nil {
		return position{}, err
	}
	var at position
	err = json.Unmarshal(trimLine(data), &at)
	at.Hash = strings.ToLower(at.Hash)
	if err != nil || len(at.Hash) != len(noHash) || strings.Trim(at.Hash, "0123456789abcdef") != "" {
		return position{}, errDamagedHead
	}
	return at, nil
}

func (f files) writeHead(at position) error {
	data := fmt.Appendf(nil, `{"v":%d,"seq":%d,"hash":"%s"}`+"\n", formatVersion, at.Seq, at.prev())
	return renameio.WriteFile(f.path("head"), data, 0o600, renameio.WithTempDir(f.dir))
}

// A view is a log's files at one moment, oldest first. It holds the active file
// open, so a rotation during a read neither hides records nor repeats them.
// After a read error it yields nothing more, and close returns that error.
type view struct {
	paths  []string
	active *os.File // nil if there is none, else the last of paths
	size   int64    // of active
	oldest uint64   // the number in the name of the oldest rotated file, if there is one
	// offset and began are the place and time at which a forward read starts.
	offset int64
	began  time.Time
	err    error
}

// skipTo has forward reads start with an entry, and for nil yield nothing.
func (v *view) skipTo(e *Entry) {
	if e == nil {
		v.paths = nil
		return
	}
	v.paths, v.offset, v.began = v.paths[slices.Index(v.paths, e.line.path):], e.line.start, e.Time
}

func (f files) view() *view {
	v := &view{}
	var info fs.FileInfo
	if v.active, v.err = os.Open(f.active()); v.err == nil {
		info, v.err = v.active.Stat()
	} else if errors.Is(v.err, fs.ErrNotExist) {
		v.err = nil
	}
	segments, err := f.segments()
	v.err = cmp.Or(v.err, err)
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
	return v
}

func (v *view) close() error {
	_ = v.active.Close() // there may be none
	return v.err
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
