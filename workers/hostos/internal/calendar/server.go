package calendar

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/emersion/go-ical"
	"github.com/emersion/go-webdav/caldav"

	"speedwave/workers/hostos/internal/textfile"
	"speedwave/workers/kit"
)

// An Account says where a person's calendars are.
type Account struct {
	// Client's base is a server, a principal, a calendar home or one calendar.
	Client         *kit.Client
	User, Password string
	// Calendar and ReminderList choose among the calendars by name.
	Calendar, ReminderList string
}

// A Server keeps entries on a CalDAV server (RFC 4791). It reads all calendars
// of its account unless one is chosen, and never guesses which to add to.
type Server struct {
	account Account
	dav     *caldav.Client

	mu         sync.Mutex
	calendars  []caldav.Calendar
	discovered time.Time
}

// NewServer returns the store of an account. It does not use the network yet.
func NewServer(account Account) (*Server, error) {
	s := &Server{account: account}
	var err error
	s.dav, err = caldav.NewClient(s, account.Client.Base.String()+"/")
	return s, err
}

// Do signs a request, and turns a failure into an error that keeps its status.
func (s *Server) Do(request *http.Request) (*http.Response, error) {
	if s.account.User != "" {
		request.SetBasicAuth(s.account.User, s.account.Password)
	}
	response, err := s.account.Client.Do(request)
	if err != nil || response.StatusCode/100 == 2 {
		return response, err
	}
	response.Body.Close()
	return nil, s.account.Client.StatusError(response, "")
}

// Check makes sure that there is a calendar to add events to.
func (s *Server) Check(ctx context.Context) error {
	_, err := s.target(ctx, events)
	if err == nil && s.account.ReminderList != "" {
		_, err = s.target(ctx, reminders)
	}
	return err
}

// discover finds the calendars behind the URL, and remembers them for a minute.
func (s *Server) discover(ctx context.Context) ([]caldav.Calendar, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.calendars) > 0 && time.Since(s.discovered) < time.Minute {
		return s.calendars, nil
	}
	// The URL of a calendar or of a calendar home lists calendars directly. Any other is asked for the user's principal.
	base := s.account.Client.Base
	found, err := s.dav.FindCalendars(ctx, base.Path+"/")
	if len(found) == 0 && !isFinal(err) {
		found, err = s.calendarsOfPrincipal(ctx, base.String()+"/")
	}
	if len(found) == 0 && err != nil && !isFinal(err) && base.Path == "" { // RFC 6764
		found, err = s.calendarsOfPrincipal(ctx, base.String()+"/.well-known/caldav")
	}
	if isFinal(err) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("caldav_url: found no calendars at %s (%w); give the CalDAV address from your calendar's settings", base, err)
	}
	s.calendars, s.discovered = found, time.Now()
	return found, nil
}

// isFinal reports a failure that another path on the server would not cure.
func isFinal(err error) bool {
	failure, ok := errors.AsType[*kit.Error](err)
	return ok && (failure.Status == 0 || failure.Status == http.StatusUnauthorized || failure.Retryable)
}

func (s *Server) calendarsOfPrincipal(ctx context.Context, address string) ([]caldav.Calendar, error) {
	entry, err := caldav.NewClient(s, address)
	if err != nil {
		return nil, err
	}
	principal, err := entry.FindCurrentUserPrincipal(ctx)
	if err != nil {
		return nil, err
	}
	home, err := s.dav.FindCalendarHomeSet(ctx, principal)
	if err != nil {
		return nil, err
	}
	return s.dav.FindCalendars(ctx, home)
}

// chosen returns the calendars that hold entries of a kind, and the setting that narrows them.
func (s *Server) chosen(ctx context.Context, k kind) ([]caldav.Calendar, string, error) {
	all, err := s.discover(ctx)
	if err != nil {
		return nil, "", err
	}
	able := keep(all, k.fits)
	if len(able) == 0 {
		return nil, "", fmt.Errorf("caldav_url: no calendar there takes %ss; create one with your calendar program", k.noun)
	}
	called := func(name string) []caldav.Calendar {
		return keep(able, func(c caldav.Calendar) bool { return strings.EqualFold(c.Name, name) || path.Base(c.Path) == name })
	}
	setting, name := "calendar", s.account.Calendar
	if k == reminders {
		// Reminders go with the events, unless that calendar does not take them.
		if setting = "reminder_list"; s.account.ReminderList != "" || len(called(name)) == 0 {
			name = s.account.ReminderList
		}
	}
	if name == "" {
		return able, setting, nil
	}
	if found := called(name); len(found) > 0 {
		return found, setting, nil
	}
	return nil, "", fmt.Errorf("%s: no calendar for %ss is called %q; there are %s", setting, k.noun, name, names(able))
}

// target returns the path of the calendar that new entries go to.
func (s *Server) target(ctx context.Context, k kind) (string, error) {
	chosen, setting, err := s.chosen(ctx, k)
	if err != nil {
		return "", err
	}
	switch writable := keep(chosen, func(c caldav.Calendar) bool { return !c.ReadOnly }); {
	case len(chosen) == 1: // if it is read-only, the server will say so
		return chosen[0].Path, nil
	case len(writable) == 1:
		return writable[0].Path, nil
	}
	return "", fmt.Errorf("%[1]s: new %[2]ss could go to %[3]s; choose one with --set %[1]s=NAME", setting, k.noun, names(chosen))
}

func (k kind) fits(c caldav.Calendar) bool {
	return len(c.SupportedComponentSet) == 0 || slices.Contains(c.SupportedComponentSet, k.component)
}

func keep(calendars []caldav.Calendar, wanted func(caldav.Calendar) bool) []caldav.Calendar {
	return slices.DeleteFunc(slices.Clone(calendars), func(c caldav.Calendar) bool { return !wanted(c) })
}

func names(calendars []caldav.Calendar) string {
	var all []string
	for _, c := range calendars {
		all = append(all, fmt.Sprintf("%q (%s)", cmp.Or(c.Name, path.Base(c.Path)), path.Base(c.Path)))
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}

func (s *Server) find(ctx context.Context, q query) ([]*object, error) {
	calendars, _, err := s.chosen(ctx, q.kind)
	if err != nil {
		return nil, err
	}
	if all, _ := s.discover(ctx); q.uid == "" && len(calendars) < len(keep(all, q.kind.fits)) {
		kit.Notice(ctx, "covers only %s, as the worker is set up; the account has other calendars", names(calendars))
	}
	filter := caldav.CompFilter{Name: q.kind.component}
	if q.uid != "" {
		filter.Props = []caldav.PropFilter{{Name: ical.PropUID, TextMatch: &caldav.TextMatch{Text: q.uid}}}
	} else if !q.to.IsZero() {
		// The server reads dates and floating times in a zone of its own, so the period is widened.
		filter.Start, filter.End = q.from.UTC().Add(-2*day), q.to.UTC().Add(2*day)
	}
	var objects []*object
	for _, c := range calendars {
		found, err := s.dav.QueryCalendar(ctx, c.Path, &caldav.CalendarQuery{
			CompFilter: caldav.CompFilter{Name: ical.CompCalendar, Comps: []caldav.CompFilter{filter}},
		})
		// The library joins an error for each resource that it could not read.
		if problems, ok := err.(interface{ Unwrap() []error }); ok {
			for _, problem := range problems.Unwrap() {
				objects = append(objects, &object{name: c.Path, err: problem})
			}
		} else if err != nil {
			return nil, err
		}
		for _, resource := range found {
			objects = append(objects, &object{name: resource.Path, version: resource.ETag, root: resource.Data.Component})
		}
	}
	return objects, nil
}

func (s *Server) create(ctx context.Context, k kind, uid string, data []byte) error {
	calendar, err := s.target(ctx, k)
	if err != nil {
		return err
	}
	return s.write(ctx, path.Join(calendar, uid+".ics"), data, http.Header{"If-None-Match": {"*"}})
}

func (s *Server) replace(ctx context.Context, o *object, data []byte) error {
	if o.version == "" {
		return errors.New("the CalDAV server sent no ETag, so the change could overwrite another; nothing was written")
	}
	err := s.write(ctx, o.name, data, http.Header{"If-Match": {`"` + o.version + `"`}})
	if kit.HasStatus(err, http.StatusPreconditionFailed) || kit.HasStatus(err, http.StatusNotFound) {
		return textfile.ErrChanged
	}
	return err
}

// write stores data, or for nil deletes. It does not use the library, which would
// encode the object in its own way; see [encode].
func (s *Server) write(ctx context.Context, name string, data []byte, condition http.Header) error {
	method, body := http.MethodDelete, io.Reader(nil)
	if data != nil {
		method, body = http.MethodPut, bytes.NewReader(data)
		condition.Set("Content-Type", ical.MIMEType+"; charset=utf-8")
	}
	request, err := http.NewRequestWithContext(ctx, method, s.account.Client.Base.ResolveReference(&url.URL{Path: name}).String(), body)
	if err != nil {
		return err
	}
	request.Header = condition
	response, err := s.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
