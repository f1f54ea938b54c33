// Package calendar keeps events and reminders as iCalendar objects (RFC 5545), in files or on a CalDAV server.
//
// The data belongs to a person who also edits it with other programs, so:
//
//   - An edit changes the properties that it names and writes back all others.
//   - A write fails if the object has changed since it was read, and the old entry goes to the history first.
//   - An entry that is marked private shows its times only.
//   - An entry that cannot be read is named in an error, and hides no other.
//   - A series repeats by the clock of its zone, so a 09:00 meeting stays at 09:00 when daylight saving begins.
//   - Each occurrence has an id of its own. Changing or deleting a listed event
//     therefore never touches the rest of its series, or a copy with its UID.
package calendar

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/emersion/go-ical"

	"speedwave/workers/hostos/internal/textfile"
	"speedwave/workers/kit"
)

// maxNamed is how many unreadable entries an error names.
const maxNamed = 20

// A Calendar holds events and reminders. It is safe for concurrent use.
type Calendar struct {
	Store
	// zone is that of times which name none.
	zone *time.Location
	// addresses are the person's own, among the attendees of an event.
	addresses []string
	// edits lets one call edit at a time in each kind, so that parallel edits of one object do not conflict.
	edits   map[kind]*sync.Mutex
	history textfile.History
}

// New returns the calendar that is kept in store.
func New(store Store, zone *time.Location, history textfile.History, addresses ...string) *Calendar {
	edits := map[kind]*sync.Mutex{events: {}, reminders: {}}
	return &Calendar{Store: store, zone: zone, addresses: addresses, history: history, edits: edits}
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
	// [textfile.ErrChanged] if the object has changed since find.
	replace(ctx context.Context, o *object, data []byte) error
}

// A Ref names an event or a reminder.
type Ref struct {
	ID string `json:"id"`
}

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

// search returns the series that may match, and why other objects cannot be read.
func (c *Calendar) search(ctx context.Context, q query) (all []*series, broken []error, err error) {
	objects, err := c.find(ctx, q)
	for _, o := range objects {
		if o.err != nil {
			broken = append(broken, o.unreadable(o.err))
		}
		// Google names the export of a person's main calendar by their address.
		o.owners = slices.Concat(o.owners, c.addresses, []string{value(&o.calendar, "X-WR-CALNAME")})
		all = append(all, o.series(q.kind, c.zone)...)
	}
	uses, private := map[string]int{}, map[string]bool{}
	for _, s := range all {
		uses[s.uid]++
		private[s.uid] = private[s.uid] || s.master != nil && s.private(s.master)
	}
	for _, s := range all {
		s.shared, s.privateCopy = uses[s.uid] > 1, private[s.uid]
	}
	return all, broken, err
}

// each calls visit for every series that may match. Unless skipBroken is set,
// it fails with the names of the objects that it or visit cannot read.
func (c *Calendar) each(ctx context.Context, q query, skipBroken bool, visit func(*series) error) error {
	all, broken, err := c.search(ctx, q)
	if err != nil {
		return err
	}
	for _, s := range all {
		if err := ctx.Err(); err != nil {
			return err
		} else if s.uid == "" {
			broken = append(broken, s.object.unreadable(fmt.Errorf("a %s has no UID", q.kind.component)))
		} else if err := visit(s); isFinal(err) {
			return err
		} else if err != nil {
			broken = append(broken, s.object.unreadable(fmt.Errorf("%s %s: %w", q.kind.noun, s.uid, err)))
		}
	}
	if len(broken) > 0 && !skipBroken {
		return fmt.Errorf("%d of the entries cannot be read; repair or remove them, or pass skip_broken: true "+
			"to list the rest: %w", len(broken), errors.Join(broken[:min(len(broken), maxNamed)]...))
	} else if len(broken) > 0 {
		kit.Notice(ctx, "left out %d files or entries that cannot be read; without skip_broken, the error names them", len(broken))
	}
	return nil
}

// lookup returns the series with the given id, and never chooses among several.
func (c *Calendar) lookup(ctx context.Context, k kind, id string) (*series, error) {
	id = strings.TrimSpace(id)
	uid, _, _ := strings.Cut(id, copyMark)
	if uid == "" {
		return nil, fmt.Errorf("id: is empty; list the %ss for their ids", k.noun)
	}
	all, broken, err := c.search(ctx, query{kind: k, uid: uid})
	if err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(all, func(s *series) bool { return !s.answersTo(id) })
	// Series with the same full id have the same content too, so any of them will do.
	if len(found) == 1 || len(found) > 1 && found[0].id() == id {
		return found[0], nil
	}
	if len(found) > 1 {
		copies := kit.Each(found, func(s *series) string { return fmt.Sprintf("%s in %q", s.id(), s.object.name) })
		return nil, fmt.Errorf("id: %d %ss have it; pass the id of one: %s", len(found), k.noun, strings.Join(copies, ", "))
	}
	problems := []error{fmt.Errorf("no %s has the id %q; list the %ss for their ids", k.noun, id, k.noun)}
	for _, problem := range broken[:min(len(broken), maxNamed)] {
		problems = append(problems, fmt.Errorf("it may be in %w", problem))
	}
	return nil, errors.Join(problems...)
}

// edit looks a series up, lets change work on it, and stores the outcome.
func (c *Calendar) edit(ctx context.Context, k kind, id string, change func(*series) error) error {
	c.edits[k].Lock()
	defer c.edits[k].Unlock()
	s, err := c.lookup(ctx, k, id)
	if err != nil {
		return err
	}
	former := s.alone()
	for _, c := range s.components() {
		c.source = ""
	}
	if err := change(s); err != nil {
		return err
	}
	// Anyone who sends an invitation chooses its UID, so it is escaped and cut before it names a folder.
	folder := strings.TrimLeft(url.PathEscape(s.uid), ".")
	if err := c.history.Keep(ctx, path.Join(k.folder, folder[:min(len(folder), 200)]), ".ics", former); err != nil {
		return err
	}
	if s.object.empty() {
		return c.replace(ctx, s.object, nil)
	}
	return c.replace(ctx, s.object, encode(s.object.parts...))
}
