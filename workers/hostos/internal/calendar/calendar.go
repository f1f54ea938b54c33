// Package calendar keeps events and reminders as iCalendar objects (RFC 5545),
// in a folder of files or on a CalDAV server.
//
// The data belongs to a person who also edits it with other programs, so:
//
//   - An edit changes the properties that it names and writes back all others.
//   - A write fails if the object has changed since it was read.
//   - An object that cannot be read is named in an error, never passed over.
//   - A series repeats by the clock of its zone, so a 09:00 meeting stays at
//     09:00 when daylight saving begins.
//   - Each occurrence has an id of its own. Changing or deleting a listed event
//     therefore never touches the rest of its series.
package calendar

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/emersion/go-ical"
)

// A Calendar holds events and reminders. It is safe for concurrent use.
type Calendar struct {
	store Store
	// zone is that of times which name none.
	zone *time.Location
	// edits makes parallel edits of one object take turns instead of conflict.
	edits sync.Mutex
}

// New returns the calendar that is kept in store.
func New(store Store, zone *time.Location) *Calendar {
	return &Calendar{store: store, zone: zone}
}

// A Store is a [Folder] or a [Server].
type Store interface {
	// Check reports whether the store can be used, and changes nothing.
	Check(ctx context.Context) error
	// find returns at least the objects that match.
	find(ctx context.Context, q query) ([]*object, error)
	// create stores a new object.
	create(ctx context.Context, k kind, uid string, data []byte) error
	// replace overwrites an object, or with nil data removes it. It returns
	// errConflict if the object has changed since find.
	replace(ctx context.Context, o *object, data []byte) error
}

var errConflict = errors.New("another program changed the entry in the meantime, so nothing was written: read it again and repeat the change")

// A kind is a type of component.
type kind struct{ component, noun, folder string }

var (
	events    = kind{ical.CompEvent, "event", "calendar"}
	reminders = kind{ical.CompToDo, "reminder", "reminders"}
)

// A query selects by uid, by period, or else everything of its kind.
type query struct {
	kind     kind
	uid      string
	from, to time.Time
}

// each calls visit for every series that may match. Unless skipBroken is set,
// it fails with the names of the objects that it or visit cannot read.
func (c *Calendar) each(ctx context.Context, q query, skipBroken bool, visit func(*series) error) error {
	objects, err := c.store.find(ctx, q)
	if err != nil {
		return err
	}
	var broken []error
	for _, o := range objects {
		if o.err != nil {
			broken = append(broken, o.unreadable(o.err))
			continue
		}
		for _, s := range o.series(q.kind, c.zone) {
			if err := ctx.Err(); err != nil {
				return err
			}
			if s.uid == "" {
				broken = append(broken, o.unreadable(fmt.Errorf("a %s has no UID", q.kind.component)))
			} else if err := visit(s); errors.Is(err, errTooMany) {
				return err
			} else if err != nil {
				broken = append(broken, o.unreadable(fmt.Errorf("%s %s: %w", q.kind.noun, s.uid, err)))
			}
		}
	}
	if len(broken) == 0 || skipBroken {
		return nil
	}
	return fmt.Errorf("%d of the entries cannot be read; repair or remove them, or pass skip_broken: true to list the rest: %w", len(broken), errors.Join(broken...))
}

// lookup returns the series with the given uid.
func (c *Calendar) lookup(ctx context.Context, k kind, uid string) (*series, error) {
	if uid == "" {
		return nil, fmt.Errorf("id: is empty; list the %ss for their ids", k.noun)
	}
	objects, err := c.store.find(ctx, query{kind: k, uid: uid})
	if err != nil {
		return nil, err
	}
	problems := []error{fmt.Errorf("no %s has the id %q; list the %ss for their ids", k.noun, uid, k.noun)}
	for _, o := range objects {
		if o.err != nil {
			problems = append(problems, fmt.Errorf("it may be in %w", o.unreadable(o.err)))
			continue
		}
		for _, s := range o.series(k, c.zone) {
			if s.uid == uid {
				return s, nil
			}
		}
	}
	return nil, errors.Join(problems...)
}

// edit looks a series up, lets change work on it, and stores the outcome.
func (c *Calendar) edit(ctx context.Context, k kind, uid string, change func(*series) error) error {
	c.edits.Lock()
	defer c.edits.Unlock()
	s, err := c.lookup(ctx, k, uid)
	if err != nil {
		return err
	}
	if err := change(s); err != nil {
		return err
	}
	if s.object.empty() {
		return c.store.replace(ctx, s.object, nil)
	}
	return c.store.replace(ctx, s.object, s.object.encode())
}
