package policy

import (
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

var (
	getIssue    = Tool{Worker: "my-crm", Name: "get_issue", Method: "getIssue", Type: "READ"}
	createIssue = Tool{Worker: "my-crm", Name: "createIssue", Method: "createIssue", Type: "WRITE"}
	deleteIssue = Tool{Worker: "my-crm", Name: "delete-issue", Method: "deleteIssue", Type: "DELETE"}
	getaway     = Tool{Worker: "travel", Name: "getaway/book", Method: "getawayBook", Type: "WRITE"}
	all         = []Tool{getIssue, createIssue, deleteIssue, getaway}
)

func parse(t *testing.T, text string) Rules {
	t.Helper()
	var rules Rules
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&rules); err != nil {
		t.Fatal(err)
	}
	return rules
}

func compile(t *testing.T, text string) *Policy {
	t.Helper()
	p, err := parse(t, text).Compile()
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestDecide(t *testing.T) {
	for text, want := range map[string]string{
		`{}`: "allow allow ask allow",
		`{read_only: true, rules: [{action: allow}]}`:                           "allow deny deny deny",
		`rules: [{action: ASK}]`:                                                "ask ask ask ask",
		`rules: [{type: " Delete ", action: " Allow"}]`:                         "allow allow allow allow",
		`rules: [{worker: myCrm, action: deny}]`:                                "deny deny deny allow",
		`rules: [{worker: "MY-*", type: write, action: ask}]`:                   "allow ask ask allow",
		`rules: [{tool: create_issue, action: deny}]`:                           "allow deny ask allow",
		`rules: [{tool: getIssue, action: deny}]`:                               "deny allow ask allow",
		`rules: [{tool: myCrm.deleteIssue, action: deny}]`:                      "allow allow deny allow",
		`rules: [{tool: "my-crm.*", action: deny}]`:                             "deny deny deny allow",
		`rules: [{tool: "g*k", action: deny}]`:                                  "allow allow ask deny",
		`rules: [{tool: "*crm*", action: deny}]`:                                "allow allow ask allow",
		`rules: [{tool: "get_*", action: allow}, {action: deny}]`:               "allow deny deny deny",
		`rules: [{tool: "?et-issue", action: ask}, {action: allow}]`:            "ask allow allow allow",
		`rules: [{worker: travel, tool: "*issue", action: deny}]`:               "allow allow ask allow",
		`rules: [{type: write, action: ask}, {tool: "*", action: deny}]`:        "deny ask deny ask",
		`rules: [{worker: my-crm, except: [getIssue, "del*"], action: deny}]`:   "allow deny ask allow",
		`rules: [{except: [myCrm.deleteIssue], action: allow}, {action: deny}]`: "allow allow deny allow",
	} {
		p := compile(t, text)
		var got []string
		for _, tool := range all {
			got = append(got, string(p.Decide(tool).Action))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", text, got, want)
		}
	}
}

func TestNoRuleOverridesAReadOnlyWorker(t *testing.T) {
	p := compile(t, `rules: [{action: allow}]`)
	for _, tool := range all {
		tool.ReadOnly = true
		if got := p.Decide(tool); (got.Action == Allow) != (tool.Type == "READ") {
			t.Errorf("%s: %v", tool.Name, got)
		}
	}
}

func TestMistakesStartWithTheirPath(t *testing.T) {
	for text, want := range map[string]string{
		`approval_timeout: 90`:                     "policy.approval_timeout: \"90\" is not a duration",
		`approval_timeout: 2h`:                     "policy.approval_timeout: \"2h\" is out of range",
		`rules: [{action: deny}, {tool: x}]`:       "policy.rules[1].action: missing",
		`rules: [{action: block}]`:                 "policy.rules[0].action: \"block\"",
		`rules: [{except: [""], action: deny}]`:    "policy.rules[0].except[0]: \"\" leaves the rule no tool",
		`rules: [{type: remove, action: deny}]`:    "policy.rules[0].type: \"remove\"",
		`rules: [{tool: "a, b", action: deny}]`:    "policy.rules[0].tool: \"a, b\" is not a pattern",
		`rules: [{worker: "(a|b)", action: deny}]`: "policy.rules[0].worker: \"(a|b)\" is not a pattern",
	} {
		if err := parse(t, text).Validate(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestApprovalTimeout(t *testing.T) {
	for text, want := range map[string]time.Duration{`{}`: 2 * time.Minute, `approval_timeout: 5 M`: 5 * time.Minute} {
		if got := compile(t, text).ApprovalTimeout; got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestCheckWorkers(t *testing.T) {
	rules := parse(t, `rules: [{action: ask}, {worker: myCrm, action: ask}, {worker: redmnie, action: deny}]`)
	want := `policy.rules[2].worker: no worker matches "redmnie"; the workers are my-crm, redmine`
	if err := rules.CheckWorkers([]string{"my-crm", "redmine"}); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
	if err := rules.CheckWorkers([]string{"my-crm", "redmnie"}); err != nil {
		t.Error(err)
	}
}

func TestAnUndeclaredToolGetsTheStricterDecision(t *testing.T) {
	sql := Tool{Worker: "db", Name: "execute_sql", Method: "executeSql", Type: "DELETE", Undeclared: true}
	for text, want := range map[string]Action{
		`{}`: Ask,
		`rules: [{tool: execute_sql, action: allow}, {type: write, action: deny}]`: Allow,
		`rules: [{type: delete, action: allow}]`:                                   Allow,
		`rules: [{type: delete, action: deny}]`:                                    Deny,
		`rules: [{type: write, action: allow}]`:                                    Ask,
		`rules: [{type: write, action: deny}]`:                                     Deny,
		`rules: [{type: delete, action: allow}, {type: write, action: ask}]`:       Ask,
		`rules: [{type: delete, action: ask}, {action: deny}]`:                     Deny,
	} {
		if got := compile(t, text).Decide(sql).Action; got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestACollidingNameEscapesNoRestrictionAndGainsNoPermission(t *testing.T) {
	renamed := Tool{Worker: "crm", Name: "delete_all", Method: "deleteAll_648f", Type: "DELETE"}
	for action, want := range map[Action]Action{Deny: Deny, Allow: Ask} {
		p, err := Rules{Rules: []Rule{{Tool: "deleteAll", Action: action}}}.Compile()
		if err != nil {
			t.Fatal(err)
		}
		if got := p.Decide(renamed).Action; got != want {
			t.Errorf("under a rule that says %s: got %s, want %s", action, got, want)
		}
	}
}
