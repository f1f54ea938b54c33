package kit

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// The settings with which a user confines a worker.
var (
	Projects     = Setting{Name: "projects", Kind: List, Help: "confine it to these projects or groups, and what is below them"}
	PrivateNotes = Setting{Name: "private_notes", Kind: Switch, Help: "false withholds private and internal notes"}
)

var switchWords = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func items(list string) []string {
	return Filter(Each(strings.Split(list, ","), strings.TrimSpace), func(item string) bool { return item != "" })
}

// A Fence is what those settings say. A worker applies it where it makes its requests, so that no tool can forget it.
type Fence struct {
	// Projects is empty for a worker that may use all.
	Projects   []string
	HidesNotes bool
}

// FenceOf reads checked settings.
func FenceOf(settings map[string]string) Fence {
	shows, given := switchWords[strings.ToLower(strings.TrimSpace(settings[PrivateNotes.Name]))]
	return Fence{Projects: items(settings[Projects.Name]), HidesNotes: given && !shows}
}

// Closed reports whether the worker is confined.
func (f Fence) Closed() bool { return len(f.Projects) > 0 }

// Instructions tell the model of the fence.
func (f Fence) Instructions() string {
	if !f.Closed() {
		return ""
	}
	return fmt.Sprintf("It is confined to %s and what is below. Lists, counts and searches leave the rest out.", strings.Join(f.Projects, ", "))
}

// Tell says so beside the answer of the running call, which covers less than it seems to.
func (f Fence) Tell(ctx context.Context) {
	Notice(ctx, "covers only %s and what is below, to which the worker is confined", strings.Join(f.Projects, ", "))
}

// Outside is the error for what lies beyond the fence. It does not tell that from what does not exist.
func (f Fence) Outside() error {
	return &Error{Status: http.StatusNotFound, Message: fmt.Sprintf(
		"it is not in %s, to which the worker is confined; only the user can change that", strings.Join(f.Projects, ", "))}
}

// TellOfNotes says how many notes the running call has withheld.
func TellOfNotes(ctx context.Context, withheld int, of string) {
	if withheld > 0 {
		Notice(ctx, "withheld %s of %s, as the worker's setting private_notes is false", english.Plural(withheld, "private note", ""), of)
	}
}
