package cli

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"speedwave/compose/runtime/docker"
	"speedwave/compose/runtime/local"
	"speedwave/workers/gitlab/gitlabtest"
)

// addRealRedmine adds the Redmine of scripts/with-redmine, in which it makes a project named as ours.
func (r *rig) addRealRedmine() {
	r.Helper()
	address := os.Getenv("REDMINE_URL")
	if address == "" {
		r.Skip("needs a throwaway Redmine: run the tests under scripts/with-redmine")
	}
	r.postToRedmine("/projects", `{"project":{"name":%q,"identifier":%[1]q}}`, r.Name)
	r.run("worker", "add", "redmine", "--set", "host_url="+address, "--set", "default_project="+r.Name, "--secret-env", "api_key=REDMINE_API_KEY")
}

// postToRedmine sets a scene, and returns the id of the user that it made, if any.
func (r *rig) postToRedmine(path, body string, values ...any) int {
	r.Helper()
	address := os.Getenv("REDMINE_URL") + path + ".json?key=" + os.Getenv("REDMINE_API_KEY")
	response, err := http.Post(address, "application/json", strings.NewReader(fmt.Sprintf(body, values...)))
	if err != nil {
		r.Fatal(err)
	}
	defer response.Body.Close()
	var made struct{ User struct{ ID int } }
	if err := json.NewDecoder(response.Body).Decode(&made); err != nil || response.StatusCode != http.StatusCreated {
		r.Fatal("Redmine refuses ", path, ": ", response.Status)
	}
	return made.User.ID
}

func TestRedminesPeopleAreNamedByTheirTokens(t *testing.T) {
	t.Parallel()
	r := newRig(t, local.Name)
	r.addRealRedmine()
	// No list of names has the last two, so only their place can get them masked.
	for i, name := range [][2]string{{"Jan", "Nowak"}, {"Jan", "Qorvexal"}, {"Ulvixa", "Brzmot"}} {
		id := r.postToRedmine("/users", `{"user":{"login":"%s%d","firstname":%q,"lastname":%q,"mail":"%[1]s%[2]d@example.com",`+
			`"generate_password":true}}`, r.Name, i, name[0], name[1])
		r.postToRedmine("/projects/"+r.Name+"/memberships", `{"membership":{"user_id":%d,"role_ids":[4]}}`, id)
		r.postToRedmine("/issues", `{"issue":{"project_id":%q,"subject":"Task %d","assigned_to_id":%d,"watcher_user_ids":[%[3]d]}}`,
			r.Name, i, id)
	}
	r.up()
	tokenIn := func(prompt string) string {
		mask := r.command("pii", "mask")
		mask.Stdin = strings.NewReader(prompt)
		masked, _ := mask.Output()
		token := regexp.MustCompile(`\[PERSON:.*\]`).Find(masked)
		if token == nil {
			t.Fatalf("%q is masked as %q", prompt, masked)
		}
		return string(token)
	}
	subjects := `return (await redmine.listIssues({assignee: "%s"})).map(i => i.subject)`
	for _, prompt := range []string{"Show the issues of Nowak", "Show the issues of Jan Nowak"} {
		r.returns(`["Task 0"]`, fmt.Sprintf(subjects, tokenIn(prompt)))
	}
	r.returns(`["Task 2"]`, `const [issue] = await redmine.listIssues({subject: "Task 2"});
		return (await redmine.listIssues({assignee: issue.assigned_to.name})).map(i => i.subject)`)

	for code, want := range map[string]string{
		fmt.Sprintf(subjects, tokenIn("Pokaż zadania Nowaka")):      "nearest",
		fmt.Sprintf(subjects, tokenIn("Pokaż zadania Jana Nowaka")): "nearest",
		fmt.Sprintf(subjects, "Jan"):                                "ambiguous",
		`const [{id}] = await redmine.listIssues({subject: "Task 2"});
		await redmine.updateIssue({id, assignee: "Qorvexal", custom_fields: {Reviewer: "Brzmot"}});
		return redmine.getIssue({id, include: ["journals", "watchers"]})`: "watchers",
		`return redmine.listMembers()`: "roles",
		`return redmine.listUsers()`:   "firstname",
	} {
		output, notes, _ := r.try("exec", code)
		if !strings.Contains(output, want) || !strings.Contains(output, "[PERSON:") ||
			regexp.MustCompile(`Nowak|Qorvexal|Ulvixa|Brzmot`).MatchString(output+notes) {
			t.Errorf("%s\ngives %s%s", code, output, notes)
		}
	}
	if log := r.run("audit", "tail", "--json", "-n", "200"); regexp.MustCompile(`Nowak|Ulvixa`).MatchString(log) {
		t.Errorf("a name is in the audit log:\n%s", log)
	}
}

func TestOneScriptSpansRedmineGitLabAndTheCalendar(t *testing.T) {
	t.Parallel()
	r := newRig(t, docker.Name)
	r.addRealRedmine()
	gitlab := r.serveOutside(gitlabtest.New())
	r.run("worker", "add", "gitlab", "--set", "host_url="+gitlab.URL+gitlabtest.SubPath, r.secret("token", gitlabtest.Token))
	r.run("worker", "add", "os")
	r.up()

	r.returns(`["In Progress",true,1]`, `
		const created = await redmine.createIssue({subject: "Uploads fail", description: "Reported by kim@example.com"});
		const reporter = (await redmine.getIssue({id: created.id})).description.match(/\[EMAIL:.*\]/)[0];
		const request = await gitlab.getMrFull({project: "group/sub/app", iid: 1});
		await redmine.updateIssue({id: created.id, status: "in progress", subject: request.title});
		await os.createEvent({summary: "Review " + request.title + " with " + reporter, start: "2027-03-01T09:00:00Z", end: "2027-03-01T10:00:00Z"});
		const issue = await redmine.getIssue({id: created.id});
		return [issue.status.name, issue.subject === request.title, (await os.listEvents({start: "2027-03-01", end: "2027-03-02"})).length];`)

	var calendar strings.Builder
	_ = filepath.WalkDir(r.DataDir("os"), func(path string, _ os.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		calendar.WriteString(strings.ReplaceAll(string(data), "\r\n ", ""))
		return nil
	})
	if want := "Review " + gitlabtest.Title + " with kim@example.com"; !strings.Contains(calendar.String(), want) {
		t.Errorf("want the real address in the calendar, as in %q:\n%s", want, &calendar)
	}
	log := r.run("audit", "tail", "--json", "-n", "100")
	if strings.Count(log, `"event":"call"`) != 7 || strings.Contains(log, "kim@example.com") {
		t.Errorf("want seven calls and no address in the audit log:\n%s", log)
	}
	if user := r.run("exec", "return redmine.getCurrentUser()"); !strings.Contains(user, "admin") || strings.Contains(user, os.Getenv("REDMINE_API_KEY")) {
		t.Errorf("want the user without the key: %s", user)
	}
}

func TestASelfHostedGitLabBehindACompanysProxyAndCA(t *testing.T) {
	inBothRuntimes(t, func(r *rig) {
		// Only the proxy knows where this name leads.
		const name = "gitlab.corp.invalid"
		certificate, caFile := selfSigned(r.T, name)
		gitlab := unstarted(r.T, "127.0.0.1", gitlabtest.New())
		gitlab.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
		r.start(gitlab, (*httptest.Server).StartTLS)

		password := rand.Text()
		var tunnels atomic.Int32
		proxy := r.serve(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if request.Host != name+":443" || request.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("kim:"+password)) {
				w.WriteHeader(http.StatusProxyAuthRequired)
				return
			}
			tunnels.Add(1)
			server, _ := net.Dial("tcp", hostOf(gitlab))
			client, _, _ := http.NewResponseController(w).Hijack()
			defer client.Close()
			fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(server, client); server.Close() }()
			_, _ = io.Copy(client, server)
		}))
		r.env = append(r.env, "NO_PROXY=", "no_proxy=", "HTTPS_PROXY=http://kim:"+password+"@"+hostOf(proxy))

		add := []string{"worker", "add", "gitlab", "--set", "host_url=https://" + name + gitlabtest.SubPath, r.secret("token", gitlabtest.Token)}
		r.fails("ca_file", add...)
		r.run(append(add, "--set", "ca_file="+caFile)...)
		r.up()
		before := tunnels.Load()
		r.returns(gitlabtest.Title, `return (await gitlab.getMrFull({project: "group/sub/app", iid: 1})).title`)
		if tunnels.Load() == before {
			r.Error("the worker did not use the proxy")
		}
		if r.runtime == docker.Name && strings.Contains(string(r.contents("gate")), password) {
			r.Error("the gate holds the proxy's password")
		}
	})
}

func selfSigned(t *testing.T, name string) (certificate tls.Certificate, file string) {
	t.Helper()
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	file = filepath.Join(t.TempDir(), "ca.pem")
	if err != nil || os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600) != nil {
		t.Fatal("cannot make a certificate: ", err)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, file
}

func TestTheProxyMasksForAModelServerOnLocalhost(t *testing.T) {
	inBothRuntimes(t, func(r *rig) {
		received := make(chan string, 1)
		provider := r.serve(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			body, _ := io.ReadAll(request.Body)
			received <- string(body)
			_, text, _ := strings.Cut(string(body), `"content":`)
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"type":"message","content":[{"type":"text","text":%s}]}`, strings.TrimSuffix(text, "}]}"))
		}))
		endpoints := r.up("--provider-url", provider.URL)
		response, err := http.Post(endpoints.ProxyURL+"/v1/messages", "application/json", strings.NewReader(`{"model":"m","messages":[{"role":"user","content":"Ask kim@example.com"}]}`))
		if err != nil {
			r.Fatal(err)
		}
		defer response.Body.Close()
		if reply, _ := io.ReadAll(response.Body); !strings.Contains(string(reply), "Ask kim@example.com") {
			r.Fatalf("the reply is not restored: %s", reply)
		}
		// The provider sees an alias, which has to be the same for the value and for the hub's token of it.
		sent, token := <-received, r.run("exec", `return mask("kim@example.com")`)
		again, err := http.Post(endpoints.ProxyURL+"/v1/messages", "application/json",
			strings.NewReader(`{"model":"m","messages":[{"role":"user","content":"Ask `+token+`"}]}`))
		if err != nil {
			r.Fatal(err)
		}
		again.Body.Close()
		if forToken := <-received; forToken != sent || !strings.Contains(sent, "Ask [EMAIL:TOKEN_") {
			r.Errorf("the provider got %s for the value, and %s for its token", sent, forToken)
		}
		r.eventually("status knows that the proxy is in use", func() bool { return !r.status().ProxyLastUsed.IsZero() })
	})
}
