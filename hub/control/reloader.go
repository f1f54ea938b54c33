package control

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"sync"
	"time"
)

// timeGrain is the coarsest step in which a file system records the time of a change.
const timeGrain = 2 * time.Second

// A Reloader follows a generated JSON file, and keeps the settings S that were made from it. It is safe for
// concurrent use.
type Reloader[S any] struct {
	path string
	load func(content []byte) (*S, error)

	mu       sync.Mutex
	settings *S
	content  []byte
	seen     fs.FileInfo // nil while a further change could leave the file's size and time as they are
}

// NewReloader returns a reloader for the C in the file at path, which prepare checks and makes ready for use.
// A member that C lacks is an error, because a setting from a later release may be a restriction.
func NewReloader[C, S any](path string, prepare func(C) (*S, error)) *Reloader[S] {
	return &Reloader[S]{path: path, load: func(content []byte) (*S, error) {
		var config C
		decoder := json.NewDecoder(bytes.NewReader(content))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&config); err != nil {
			return nil, err
		}
		return prepare(config)
	}}
}

// Current returns the settings that are on disk now: the same pointer for as long as the content is the same, usually
// for the price of one stat. It never falls back on earlier settings, as the edit that failed may forbid something.
func (r *Reloader[S]) Current() (*S, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	info, err := os.Stat(r.path)
	if err != nil {
		return nil, err
	}
	if os.SameFile(info, r.seen) && info.ModTime().Equal(r.seen.ModTime()) && info.Size() == r.seen.Size() {
		return r.settings, nil
	}
	r.seen = nil
	isSettled := time.Since(info.ModTime()) > timeGrain
	content, err := os.ReadFile(r.path)
	if err != nil {
		return nil, err
	}
	if r.settings == nil || !bytes.Equal(content, r.content) {
		settings, err := r.load(content)
		if err != nil {
			return nil, err
		}
		r.settings, r.content = settings, content
	}
	if isSettled {
		r.seen = info
	}
	return r.settings, nil
}
