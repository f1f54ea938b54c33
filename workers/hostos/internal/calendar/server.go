package calendar

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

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
	// owners are the addresses under which the person is invited.
	owners atomic.Pointer[[]string]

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
	if isFinal(err) {
		return nil, err
	}
	me, errPrincipal := s.principal(ctx, base.EscapedPath()+"/")
	if errPrincipal != nil && len(found) == 0 && base.Path == "" { // RFC 6764
		me, errPrincipal = s.principal(ctx, "/.well-known/caldav")
	}
	if len(found) == 0 {
		if err = errPrincipal; err == nil {
			found, err = s.dav.FindCalendars(ctx, me.resolve(me.Home).Path)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("caldav_url: found no calendars at %s (%w); give the CalDAV address from your calendar's settings", base, err)
	}
	s.owners.Store(new(append(me.Addresses, s.account.User)))
	s.calendars, s.discovered = found, time.Now()
	return found, nil
}

// isFinal reports a failure of the whole call, and not of one path or entry.
func isFinal(err error) bool {
	failure, ok := errors.AsType[*kit.Error](err)
	return ok && (failure.Status == 0 || failure.Status == http.StatusUnauthorized || failure.Retryable)
}

// principal asks an address who the user is, and then asks the user's principal about them.
func (s *Server) principal(ctx context.Context, path string) (me resource, err error) {
	for range 2 {
		listed, err := s.ask(ctx, "PROPFIND", path, "0", propertyQuery)
		if err != nil || len(listed) == 0 {
			return me, cmp.Or(err, errors.New("the server names no principal"))
		}
		me, path = listed[0], listed[0].resolve(cmp.Or(listed[0].Principal, listed[0].Href)).EscapedPath()
	}
	return me, nil
}

// chosen returns the calendars that hold entries of a kind, and the setting that narrows them.
func (s *Server) chosen(ctx context.Context, k kind) ([]caldav.Calendar, string, error) {
	all, err := s.discover(ctx)
	if err != nil {
		return nil, "", err
	}
	able := kit.Filter(all, k.fits)
	if len(able) == 0 {
		return nil, "", fmt.Errorf("caldav_url: no calendar there takes %ss; create one with your calendar program", k.noun)
	}
	called := func(name string) []caldav.Calendar {
		title := func(c caldav.Calendar) string { return c.Name }
		return kit.Closest(able, name, title, func(c caldav.Calendar) string { return path.Base(c.Path) })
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
	found := called(name)
	if slices.ContainsFunc(found, func(c caldav.Calendar) bool { return c.Name != found[0].Name }) {
		return nil, "", fmt.Errorf("%[1]s: %[2]q could mean %[3]s; choose one with --set %[1]s=NAME",
			setting, name, names(found))
	} else if len(found) > 0 {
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
	writable := kit.Filter(chosen, func(c caldav.Calendar) bool { return !c.ReadOnly || len(chosen) == 1 })
	if len(writable) == 1 { // if the only one is read-only, the server will say so
		return writable[0].Path, nil
	}
	return "", fmt.Errorf("%[1]s: new %[2]ss could go to %[3]s; choose one with --set %[1]s=NAME", setting, k.noun, names(chosen))
}

func (k kind) fits(c caldav.Calendar) bool {
	return len(c.SupportedComponentSet) == 0 || slices.Contains(c.SupportedComponentSet, k.component)
}

func names(calendars []caldav.Calendar) string {
	all := kit.Each(calendars, func(c caldav.Calendar) string {
		return fmt.Sprintf("%q (%s)", cmp.Or(c.Name, path.Base(c.Path)), path.Base(c.Path))
	})
	return strings.Join(slices.Sorted(slices.Values(all)), ", ")
}

func (s *Server) find(ctx context.Context, q query) ([]*object, error) {
	calendars, _, err := s.chosen(ctx, q.kind)
	if err != nil {
		return nil, err
	}
	if all, _ := s.discover(ctx); q.uid == "" && len(calendars) < len(kit.Filter(all, q.kind.fits)) {
		kit.Notice(ctx, "covers only %s, as the worker is set up; the account has other calendars", names(calendars))
	}
	// The server reads dates and floating times in a zone of its own, so the period is widened.
	filter := fmt.Sprintf(byPeriod, q.from.UTC().Add(-2*day).Format(utcLayout), q.to.UTC().Add(2*day).Format(utcLayout))
	if q.uid != "" {
		filter = fmt.Sprintf(byUID, html.EscapeString(unescaper.Replace(q.uid)))
	} else if q.to.IsZero() {
		filter = ""
	}
	var objects []*object
	for _, c := range calendars {
		found, err := s.ask(ctx, "REPORT", escaped(c.Path), "1", fmt.Sprintf(calendarQuery, q.kind.component, filter))
		// A filter only saves work. iCloud refuses one by UID, and others a period beyond their limits.
		if err != nil && !isFinal(err) && filter != "" {
			found, err = s.ask(ctx, "REPORT", escaped(c.Path), "1", fmt.Sprintf(calendarQuery, q.kind.component, ""))
		}
		if err != nil {
			return nil, err
		}
		for _, r := range found {
			// iCloud lists the calendar itself too, with no data. A status of 507 there says that the list is cut.
			if path.Clean(r.resolve(r.Href).Path) != path.Clean(c.Path) || strings.Contains(r.Status, " 507") {
				objects = append(objects, r.object(*s.owners.Load()))
			}
		}
	}
	return objects, nil
}

func (s *Server) create(ctx context.Context, k kind, uid string, data []byte) error {
	calendar, err := s.target(ctx, k)
	if err != nil {
		return err
	}
	return s.write(ctx, escaped(path.Join(calendar, uid+".ics")), data, "If-None-Match", "*")
}

// replace sends the ETag back as it came, since Open-Xchange's have no quotes. By RFC 9110 a weak one matches nothing.
// Most often a proxy has weakened it, so after a refusal its strong form is tried, which is as much a condition.
func (s *Server) replace(ctx context.Context, o *object, data []byte) error {
	if o.version == "" || o.version == "*" {
		return errors.New("the CalDAV server sent no ETag, so the change could overwrite another; nothing was written")
	}
	err := s.write(ctx, o.name, data, "If-Match", o.version)
	strong, weak := strings.CutPrefix(o.version, `W/"`)
	if weak && kit.HasStatus(err, http.StatusPreconditionFailed) {
		err = s.write(ctx, o.name, data, "If-Match", `"`+strong)
	}
	if !kit.HasStatus(err, http.StatusPreconditionFailed) && !kit.HasStatus(err, http.StatusNotFound) {
		return err
	}
	// Servers give these statuses for other causes too, which a second try would not cure.
	if now, _ := s.ask(ctx, "PROPFIND", o.name, "0", propertyQuery); len(now) > 0 && joined(now[0].ETag) == o.version {
		return fmt.Errorf("%w, though the ETag is still %s; change the entry in your calendar program", err, o.version)
	}
	return textfile.ErrChanged
}

// go-webdav only finds the calendars. It would fail a whole list over one odd ETag or entry, and encode entries anew.
const (
	namespaces    = `xmlns="DAV:" xmlns:C="urn:ietf:params:xml:ns:caldav"`
	propertyQuery = `<propfind ` + namespaces + `><prop><getetag/><current-user-principal/><C:calendar-home-set/>
<C:calendar-user-address-set/></prop></propfind>`
	calendarQuery = `<C:calendar-query ` + namespaces + `><prop><getetag/><C:calendar-data/></prop><C:filter>
<C:comp-filter name="VCALENDAR"><C:comp-filter name="%s">%s</C:comp-filter></C:comp-filter></C:filter>
</C:calendar-query>`
	byUID    = `<C:prop-filter name="UID"><C:text-match>%s</C:text-match></C:prop-filter>`
	byPeriod = `<C:time-range start="%s" end="%s"/>`
)

// A resource is one response in a multistatus answer. A property may come twice, once empty with a status of 404.
type resource struct {
	Href      string   `xml:"href"`
	Status    string   `xml:"status"`
	ETag      []string `xml:"propstat>prop>getetag"`
	Data      []string `xml:"propstat>prop>calendar-data"`
	Addresses []string `xml:"propstat>prop>calendar-user-address-set>href"`
	Principal string   `xml:"propstat>prop>current-user-principal>href"`
	Home      string   `xml:"propstat>prop>calendar-home-set>href"`
	asked     *url.URL
}

func (r resource) resolve(href string) *url.URL {
	at, _ := r.asked.Parse(strings.TrimSpace(href))
	return cmp.Or(at, &url.URL{Path: href}) // some servers do not escape it
}

func joined(texts []string) string { return strings.TrimSpace(strings.Join(texts, "")) }

func (r resource) object(owners []string) *object {
	data := joined(r.Data)
	o := decode(data)
	if data == "" {
		o.err = fmt.Errorf("the server left its content out, with the status %q", r.Status)
	} else if strings.Contains(data, standIn) {
		o = &object{err: errors.New("it holds a character that XML does not allow")}
	}
	o.name, o.version, o.owners = r.resolve(r.Href).EscapedPath(), joined(r.ETag), owners
	return o
}

// causes explain the preconditions of RFC 3744, 4331, 4791 and 6638 whose names do not say how to go on.
var causes = map[string]string{
	"need-privileges":              "the account may not do that in this calendar; ask its owner for the right",
	"quota-not-exceeded":           "the account is full; delete entries or raise its quota",
	"supported-calendar-component": "the calendar takes no such entries; set another as calendar or reminder_list",
	"max-resource-size":            "the entry is larger than the server allows; shorten its description",
	"max-instances":                "the series repeats more often than the server allows; give it a COUNT",

	"allowed-attendee-scheduling-object-change": "only the organizer can change that in an invitation",
}

// Do signs a request, and turns a failure into an error with its status and the precondition that it broke.
func (s *Server) Do(request *http.Request) (*http.Response, error) {
	if s.account.User != "" {
		request.SetBasicAuth(s.account.User, s.account.Password)
	}
	response, err := s.account.Client.Do(request)
	if err != nil || response.StatusCode/100 == 2 {
		return response, err
	}
	var refusal struct {
		XMLName  xml.Name                     `xml:"error"`
		Elements []struct{ XMLName xml.Name } `xml:",any"`
	}
	_ = xml.Unmarshal(kit.Body(response), &refusal) // without one, the kit looks for a message
	detail := ""
	for _, element := range refusal.Elements {
		if name := element.XMLName; name.Space == "DAV:" || strings.HasPrefix(name.Space, "urn:ietf:") {
			detail = strings.TrimSuffix("the precondition "+name.Local+" does not hold: "+causes[name.Local], ": ")
		}
	}
	return nil, s.account.Client.StatusError(response, detail)
}

func escaped(path string) string { return (&url.URL{Path: path}).EscapedPath() }

// send makes a request for an escaped path, on the one host that may get the password.
func (s *Server) send(ctx context.Context, method, path string, h http.Header, body []byte) (*http.Response, error) {
	base := s.account.Client.Base
	request, err := http.NewRequestWithContext(ctx, method, base.Scheme+"://"+base.Host+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = h
	return s.Do(request)
}

// write stores data, or for nil deletes.
func (s *Server) write(ctx context.Context, path string, data []byte, condition, etag string) error {
	method, header := http.MethodPut, http.Header{condition: {etag}, "Content-Type": {"text/calendar; charset=utf-8"}}
	if data == nil {
		method, header = http.MethodDelete, http.Header{condition: {etag}}
	}
	_, err := s.send(ctx, method, path, header, data) //nolint:bodyclose // the kit has read and closed it
	return err
}

// Servers pass on the control characters and stray bytes of an entry, which make the whole answer malformed. standIn,
// which Unicode reserves for such use, takes their place, so that only the entry is lost.
const standIn = "\ufdd0"

var illegal = regexp.MustCompile(`(?i)[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]|` +
	`&#0*(?:[0-8]|1[124-9]|2\d|3[01]);|&#x0*(?:[0-8bcef]|1[\da-f]);`)

func (s *Server) ask(ctx context.Context, method, path, depth, question string) ([]resource, error) {
	header := http.Header{"Depth": {depth}, "Content-Type": {"application/xml; charset=utf-8"}}
	response, err := s.send(ctx, method, path, header, []byte(xml.Header+question)) //nolint:bodyclose // as in write
	if err != nil {
		return nil, err
	}
	var answer struct {
		XMLName   xml.Name   `xml:"multistatus"`
		Resources []resource `xml:"response"`
	}
	if body := kit.Body(response); xml.Unmarshal(body, &answer) != nil {
		body, answer.Resources = illegal.ReplaceAll(bytes.ToValidUTF8(body, []byte(standIn)), []byte(standIn)), nil
		if err := xml.Unmarshal(body, &answer); err != nil {
			return nil, fmt.Errorf("the server's answer is no WebDAV list: %w", err)
		}
	}
	for i := range answer.Resources {
		answer.Resources[i].asked = response.Request.URL
	}
	return answer.Resources, nil
}
