package control

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"sync"
	"time"

	"speedwave/hub/text"
)

// timeGrain is the coarsest step in which a file system records the time of a change.
const timeGrain = 2 * time.Second

// A Reloader follows a generated JSON file, and keeps the settings S that were made from it. It is safe for
// concurrent use.
type Reloader[S any] struct {
	files []followed // the first is the JSON
	load  func(content []byte) (*S, error)

	mu       sync.Mutex
	settings *S
}

// followed is a file as it was last read.
type followed struct {
	path    string
	content []byte
	seen    fs.FileInfo // nil while a further change could leave the file's size and time as they are
}

// NewReloader returns a reloader for the C in the file at path, which prepare checks and makes ready for use, also
// whenever one of the other files that it reads has changed. A member that C lacks is an error, because a setting
// from a later release may be a restriction.
func NewReloader[C, S any](path string, prepare func(C) (*S, error), reads ...string) *Reloader[S] {
	files := []followed{{path: path}}
	for _, path := range reads {
		files = append(files, followed{path: path})
	}
	return &Reloader[S]{files: files, load: func(content []byte) (*S, error) {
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
// for the price of one stat a file. It never falls back on earlier settings: an edit that failed may forbid something.
func (r *Reloader[S]) Current() (*S, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.files {
		changed, err := r.files[i].refresh()
		if err != nil && i == 0 { // prepare has better words for the others
			return nil, err
		}
		if changed || err != nil {
			r.settings = nil
		}
	}
	if r.settings == nil {
		settings, err := r.load(r.files[0].content)
		if err != nil {
			return nil, err
		}
		r.settings = settings
	}
	return r.settings, nil
}

// refresh reads the file if it may have changed, and reports whether it has.
func (f *followed) refresh() (changed bool, err error) {
	info, err := os.Stat(f.path)
	if err != nil {
		return false, err
	}
	if os.SameFile(info, f.seen) && info.ModTime().Equal(f.seen.ModTime()) && info.Size() == f.seen.Size() {
		return false, nil
	}
	f.seen = nil
	isSettled := time.Since(info.ModTime()) > timeGrain
	content, err := text.ReadBytes(f.path, text.MaxFile)
	if err != nil {
		return false, err
	}
	if isSettled {
		f.seen = info
	}
	changed, f.content = !bytes.Equal(content, f.content), content
	return changed, nil
}
