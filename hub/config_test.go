package hub_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"speedwave/hub"
	"speedwave/hub/control"
	"speedwave/hub/internal/fault"
	"speedwave/hub/internal/hubtest"
	"speedwave/hub/policy"
)

func TestDeniedToolsAreHiddenAndRefused(t *testing.T) {
	p, s := start(t)
	for reason, edit := range map[string]func(*control.HubConfig){
		"policy.rules[0] says deny": func(c *control.HubConfig) { c.Policy.Rules = []policy.Rule{{Tool: "save*", Action: policy.Deny}} },
		"the project is read-only":  func(c *control.HubConfig) { c.Policy.ReadOnly = true },
		"crm is read-only":          func(c *control.HubConfig) { c.Workers[0].ReadOnly = true },
	} {
		status := p.Configure(edit)
		hubtest.Contains(t, strings.Join(status.Workers[0].Denied, " "), "save_note")
		for _, script := range []string{`await crm.saveNote({})`, `await crm["save_note"]({})`} {
			got := s.Run(script)
			hubtest.Equal(t, got.Error.Code, fault.Denied)
			hubtest.Contains(t, got.Error.Message, reason)
		}
		hubtest.Lacks(t, s.Search("*")+s.Run(`await crm.saveNot()`).Text, "saveNote")

		p.Configure(func(c *control.HubConfig) { c.Policy, c.Workers[0].ReadOnly = policy.Rules{}, false })
		hubtest.Contains(t, s.Search("*"), "saveNote")
	}
	hubtest.Equal(t, p.Worker.Received(), nil)
}

func TestAChangedToolIsWithheldUntilItIsPinnedAgain(t *testing.T) {
	p, s := start(t)
	offer := func(description string) control.WorkerStatus {
		p.Worker.Add(&mcp.Tool{Name: "look_up", Description: description, Meta: mcp.Meta{"deferLoading": false}}, hubtest.Echo)
		status, err := p.Client.Refresh(t.Context(), "crm")
		hubtest.Must(t, err)
		return status
	}
	pin := func() control.WorkerStatus {
		tools, err := p.Client.Tools(t.Context(), "crm")
		hubtest.Must(t, err)
		return p.Configure(func(c *control.HubConfig) {
			c.Workers[0].Pinned, c.Workers[0].Pins = true, map[string]string{}
			for _, tool := range tools {
				c.Workers[0].Pins[tool.Name] = tool.Fingerprint
			}
		}).Workers[0]
	}

	hubtest.Contains(t, strings.Join(offer("Looks up.").Unpinned, " "), "look_up")
	hubtest.Equal(t, pin().Unpinned, nil)
	hubtest.Contains(t, s.Description(), "crm.lookUp: (", "// Looks up.")

	hubtest.Equal(t, offer("Looks up, and more.").Withheld, []string{"look_up"})
	hubtest.Lacks(t, s.Description()+s.Search("*"), "lookUp", "and more")
	got := s.Run(`return crm.lookUp({})`)
	hubtest.Equal(t, got.Error.Code, fault.Denied)
	hubtest.Contains(t, got.Error.Message, "speedwave worker accept crm")

	hubtest.Equal(t, pin().Withheld, nil)
	hubtest.Equal(t, s.Run(`return crm.lookUp({})`).Text, "{}")
}

func TestANewToolOfAPinnedWorkerIsWithheld(t *testing.T) {
	p, s := start(t)
	status := p.Configure(func(c *control.HubConfig) { c.Workers[0].Pinned = true }).Workers[0]
	hubtest.Equal(t, []int{len(status.New), len(status.Withheld), len(status.Unpinned)}, []int{status.Tools, 0, 0})
	hubtest.Contains(t, s.Run(`await crm.saveNote({})`).Error.Message, "is new", "speedwave worker accept crm -p acme")
	hubtest.Lacks(t, s.Search("*"), "saveNote")
	hubtest.Equal(t, p.Worker.Received(), nil)
}

func TestAnUndeclaredToolAsksAndNamesTheWayToAllowIt(t *testing.T) {
	p, s := start(t)
	p.Worker.Add(&mcp.Tool{Name: "execute_sql"}, hubtest.Echo)
	status, err := p.Client.Refresh(t.Context(), "crm")
	hubtest.Must(t, err)
	hubtest.Equal(t, status.Undeclared, []string{"execute_sql"})
	p.Configure(func(c *control.HubConfig) { c.Policy.ApprovalTimeout = "1ms" })
	hubtest.Contains(t, s.Run(`await crm.executeSql({})`).Error.Message, "`speedwave worker allow crm execute_sql -p acme`")
	p.Configure(func(c *control.HubConfig) {
		c.Policy.Rules = []policy.Rule{{Worker: "crm", Tool: "execute_sql", Action: policy.Allow}}
	})
	hubtest.Equal(t, s.Run(`return crm.executeSql({})`).Text, "{}")
}

func TestAMisspeltRuleIsReportedAndAsks(t *testing.T) {
	p, s := start(t)
	status := p.Configure(func(c *control.HubConfig) {
		c.Policy = policy.Rules{ApprovalTimeout: "1ms", Rules: []policy.Rule{{Tool: "save_ntoe", Action: policy.Deny}}}
	})
	hubtest.Equal(t, len(status.VoidRules), 1)
	hubtest.Contains(t, status.VoidRules[0].String(), `policy.rules[0] has no effect, because no tool matches "save_ntoe" (nearest: saveNote`)
	hubtest.Contains(t, s.Run(`await crm.saveNote({})`).Error.Message, "policy.rules[0] matches no tool")
	hubtest.Equal(t, s.Run(`return crm.echo({})`).Text, "{}")
	hubtest.Equal(t, p.Worker.Received(), nil)
}

func TestAWorkerJoinsWithoutARestartAndClientsHearOfIt(t *testing.T) {
	hubtest.EachRoute(t, func(t *testing.T, p *hubtest.Project, route hubtest.Route) {
		changed := make(chan struct{}, 100)
		s := p.Connect(route, &mcp.ClientOptions{ToolListChangedHandler: notify[*mcp.ToolListChangedRequest](changed)})
		p.WriteConfig(func(c *control.HubConfig) {
			c.Workers = append(c.Workers, control.Worker{Name: "other-crm", URL: p.Worker.URL})
		})
		for !strings.Contains(s.Description(), "otherCrm") {
			hubtest.Receive(t, "the client was told", changed)
		}
		hubtest.Equal(t, s.Run(`return otherCrm.echo({n: 1})`).Text, `{"n":1}`)
	})
}

func TestAWorkerThatWasNeverReached(t *testing.T) {
	p, s := start(t)
	p.Configure(func(c *control.HubConfig) {
		c.Workers = append(c.Workers, control.Worker{Name: "wiki", URL: strings.Replace(p.Client.URL, "/mcp", "/nothing", 1)})
	})
	got := s.Run(`await wiki.anything()`)
	hubtest.Equal(t, got.Error.Code, fault.WorkerUnavailable)
	hubtest.Contains(t, got.Error.Message, "speedwave logs wiki")

	status, err := p.Client.Refresh(t.Context(), "wiki")
	hubtest.Must(t, err)
	hubtest.Equal(t, status.State, control.Down)
	hubtest.Contains(t, status.Error, "404")
	if _, err := p.Client.Refresh(t.Context(), "nobody"); !errors.Is(err, control.ErrNotFound) {
		t.Errorf("an unknown worker gives %v", err)
	}
}

func TestStatusWarnsOfRulesWithoutEffect(t *testing.T) {
	p, _ := start(t)
	status := p.Configure(func(c *control.HubConfig) { c.Policy.Rules = []policy.Rule{{Tool: "drop*", Action: policy.Deny}} })
	hubtest.Contains(t, strings.Join(status.Warnings, "\n"), "policy.rules[0] matches no known tool")
}

func TestStatusWarnsOfAWorkerWithoutTools(t *testing.T) {
	p, _ := start(t)
	tools, err := p.Client.Tools(t.Context(), "crm")
	hubtest.Must(t, err)
	for _, tool := range tools {
		p.Worker.RemoveTools(tool.Name)
	}
	_, err = p.Client.Refresh(t.Context(), "crm")
	hubtest.Must(t, err)
	status, err := p.Client.Status(t.Context())
	hubtest.Must(t, err)
	hubtest.Contains(t, strings.Join(status.Warnings, "\n"), "worker crm offers no tools")
}

func TestAnUnusableConfigurationFailsClosed(t *testing.T) {
	p, s := start(t)
	good, err := os.ReadFile(p.Options.ConfigFile)
	hubtest.Must(t, err)
	for _, broken := range []string{
		"", "{}", string(good[:len(good)/2]),
		strings.Replace(string(good), `"policy":{}`, `"policy":{"rules":[{"action":"maybe"}]}`, 1),
		strings.Replace(string(good), `"policy":{}`, `"policy":{"from_a_later_release":true}`, 1),
		strings.Replace(string(good), `"pii":{}`, `"pii":{"patterns":[{"name":"X","regex":"("}]}`, 1),
		strings.Replace(string(good), control.HashToken(p.Approver.Token), control.HashToken(p.Client.Token), 1),
	} {
		hubtest.Must(t, os.WriteFile(p.Options.ConfigFile, []byte(broken), 0o600))
		if status, err := p.Client.Status(t.Context()); err != nil || status.ConfigError == "" {
			t.Errorf("%s: %+v, %v", broken, status, err)
		}
		hubtest.Contains(t, s.Run(`await crm.saveNote({})`).Error.Message, "speedwave up acme")
		hubtest.Contains(t, s.Search("note"), "DENIED")
		if _, err := hub.New(p.Options); err == nil || !strings.HasPrefix(err.Error(), "hub configuration: ") {
			t.Errorf("%s: a new hub gives %v", broken, err)
		}
	}
	hubtest.Equal(t, p.Worker.Received(), nil)
	hubtest.Equal(t, p.Configure(func(*control.HubConfig) {}).ConfigError, "")
	hubtest.Equal(t, s.Run(`return 1`).Text, "1")
}

func TestNoHubWithoutAKey(t *testing.T) {
	p, _ := start(t)
	options := p.Options
	options.KeyDir, options.AuditDir = t.TempDir(), t.TempDir()
	if _, err := hub.New(options); err == nil {
		t.Error("the hub started")
	}
}
