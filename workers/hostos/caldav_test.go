package hostos

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"speedwave/workers/hostos/internal/calendar"
	"speedwave/workers/kit"
	"speedwave/workers/kit/kittest"
)

const password = "open sesame ż"

// radicale is one server for all tests, each of which has a user of its own.
var radicale struct {
	once  sync.Once
	url   string
	err   error
	stop  func()
	users atomic.Int32
}

func TestMain(m *testing.M) {
	m.Run()
	if radicale.stop != nil {
		radicale.stop()
	}
}

func startRadicale() error {
	dir, err := os.MkdirTemp("", "radicale")
	if err != nil {
		return err
	}
	var users strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&users, "user%d:%s\n", i, password)
	}
	if err := os.WriteFile(filepath.Join(dir, "users"), []byte(users.String()), 0o600); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	address := listener.Addr().String()
	listener.Close()
	server := exec.Command("radicale", "--config", "", "--server-hosts", address, "--storage-filesystem-folder", filepath.Join(dir, "data"),
		"--auth-type", "htpasswd", "--auth-htpasswd-filename", filepath.Join(dir, "users"), "--auth-htpasswd-encryption", "plain", "--auth-delay", "0")
	if err := server.Start(); err != nil {
		return err
	}
	radicale.url = "http://" + address
	radicale.stop = func() {
		_ = server.Process.Kill()
		_ = server.Wait()
		os.RemoveAll(dir)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			return conn.Close()
		}
		if time.Now().After(deadline) {
			return err
		}
	}
}

// An account is a new user of Radicale.
type account struct {
	t    *testing.T
	user string
}

func newAccount(t *testing.T) account {
	if _, err := exec.LookPath("radicale"); err != nil {
		t.Skip("needs the CalDAV server Radicale: apt-get install radicale")
	}
	if radicale.once.Do(func() { radicale.err = startRadicale() }); radicale.err != nil {
		t.Fatal(radicale.err)
	}
	return account{t, fmt.Sprint("user", radicale.users.Add(1))}
}

func (a account) send(method, path, body string) string {
	a.t.Helper()
	request, _ := http.NewRequest(method, radicale.url+"/"+a.user+"/"+path, strings.NewReader(body))
	request.SetBasicAuth(a.user, password)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		a.t.Fatal(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		a.t.Fatalf("%s %s: %s %s", method, path, response.Status, answer)
	}
	return string(answer)
}

func (a account) addCalendar(path, name, component string) {
	a.send("MKCALENDAR", path+"/", fmt.Sprintf(`<c:mkcalendar xmlns="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav"><set><prop><displayname>%s</displayname>
		<c:supported-calendar-component-set><c:comp name="%s"/></c:supported-calendar-component-set></prop></set></c:mkcalendar>`, name, component))
}

func (a account) env(address string) kit.Env {
	return kit.Env{
		DataDir:  a.t.TempDir(),
		Settings: map[string]string{"caldav_url": address, "caldav_user": a.user, "timezone": "Europe/Warsaw"},
		Secrets:  map[string]string{"caldav_password": password},
	}
}

func (a account) desk(env kit.Env) desk {
	return desk{
		Worker: kittest.Start(a.t, Definition(), env), t: a.t,
		put: func(folder, name, content string) { a.send(http.MethodPut, folder+"/"+name+".ics", content) },
		get: func(folder, name string) string { return a.send(http.MethodGet, folder+"/"+name+".ics", "") },
	}
}

func caldavDesk(t *testing.T) desk {
	a := newAccount(t)
	a.addCalendar("calendar", "Home", "VEVENT")
	a.addCalendar("reminders", "Tasks", "VTODO")
	return a.desk(a.env(radicale.url))
}

// before returns the address of Radicale behind a hook, which may answer in its place.
func before(t *testing.T, hook func(http.ResponseWriter, *http.Request) (answered bool)) string {
	target, _ := url.Parse(radicale.url)
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !hook(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAnyAddressOfTheAccountWorks(t *testing.T) {
	a := newAccount(t)
	a.addCalendar("my%20days", "Home", "VEVENT")
	website := before(t, func(w http.ResponseWriter, r *http.Request) bool {
		switch r.URL.Path {
		case "/":
			w.WriteHeader(http.StatusMethodNotAllowed)
		case "/.well-known/caldav":
			http.Redirect(w, r, "/"+a.user+"/", http.StatusMovedPermanently)
		default:
			return false
		}
		return true
	})
	home := radicale.url + "/" + a.user
	for i, address := range []string{radicale.url, home, home + "/my%20days/", website} {
		d := a.desk(a.env(address))
		d.event("createEvent", `{"summary":"s","start":"2027-03-01"}`)
		if got := kittest.Get[[]calendar.Event](d.Worker, "listEvents", `{"start":"2027-03-01","end":"2027-03-02"}`); len(got) != i+1 {
			t.Errorf("%s lists %d events, want %d", address, len(got), i+1)
		}
	}
}

func TestChoosingACalendar(t *testing.T) {
	a := newAccount(t)
	env := a.env(radicale.url)
	check := func(want string) {
		t.Helper()
		if got := fmt.Sprint(Definition().Check(t.Context(), env)); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	check("no calendar there takes events")
	a.addCalendar("a", "Home", "VEVENT")
	a.addCalendar("b", "Work", "VEVENT")
	check(`new events could go to "Home" (a), "Work" (b); choose one with --set calendar=NAME`)
	env.Settings["calendar"] = "Gym"
	check(`no calendar for events is called "Gym"; there are "Home" (a), "Work" (b)`)

	env.Settings["calendar"] = "work"
	check("<nil>")
	work := a.desk(env)
	work.get("b", work.event("createEvent", `{"summary":"Job","start":"2027-03-01"}`).ID)
	work.put("a", "x", ics("BEGIN:VEVENT", "UID:x", "SUMMARY:Rest", "DTSTART;VALUE=DATE:20270302", "END:VEVENT"))
	work.expect("2027-03-01", "2027-03-03", "2027-03-01/2027-03-02 Job")
	if got := work.Call("listEvents", march).Meta.Notices; len(got) != 1 || !strings.Contains(got[0], `covers only "Work"`) {
		t.Errorf("got the notices %q", got)
	}
	a.desk(a.env(radicale.url)).expect("2027-03-01", "2027-03-03", "2027-03-01/2027-03-02 Job", "2027-03-02/2027-03-03 Rest")

	env.Secrets["caldav_password"] = "wrong"
	check("--secret-file caldav_password=PATH")
}

func TestChangeByAnotherProgramIsNotOverwritten(t *testing.T) {
	a := newAccount(t)
	a.addCalendar("calendar", "Home", "VEVENT")
	var edits atomic.Int32
	edit := func() {
		a.send(http.MethodPut, "calendar/x.ics", ics("BEGIN:VEVENT", "UID:x", fmt.Sprint("SUMMARY:Theirs ", edits.Add(1)), "DTSTART;VALUE=DATE:20270301", "END:VEVENT"))
	}
	edit()
	d := a.desk(a.env(before(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPut || r.Method == http.MethodDelete {
			edit()
		}
		return false
	})))
	d.refuses("another program changed", "updateEvent", `{"id":"x","summary":"Ours"}`)
	d.refuses("another program changed", "deleteEvent", `{"id":"x"}`)
	d.expect("2027-03-01", "2027-03-02", "2027-03-01/2027-03-02 Theirs 3")
}
