package policy

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func known() []Worker {
	return []Worker{
		{Name: "my-crm", Listed: true, Tools: all[:3], Former: []string{"get_issue", "createIssue", "send_mail"}},
		{Name: "travel", Listed: true, Tools: all[3:]},
	}
}

func TestVoidRules(t *testing.T) {
	const untouched = "allow allow ask allow"
	for _, c := range []struct{ rules, void, decisions string }{
		{`{worker: my-crm, tool: craete_issue, action: deny}`, `no tool matches "craete_issue" createIssue`, "allow ask ask allow"},
		{`{tool: getIsue, action: ask}`, `no tool matches "getIsue" getIssue`, "ask ask ask ask"},
		{`{worker: travel, tool: reserve, action: deny}`, `no tool matches "reserve" getawayBook`, "allow allow ask ask"},
		{`{worker: my-crm, tool: "crate*", action: deny}`, `no tool matches "crate*" createIssue`, "allow ask ask allow"},
		{`{worker: my-crm, tool: createIssue, type: delete, action: deny}`, `the type of createIssue is WRITE, not DELETE createIssue`, "allow ask ask allow"},
		{`{worker: my-cmr, action: deny}`, `there is no worker "my-cmr" my-crm`, "ask ask ask allow"},
		{`{worker: crm, tool: createIssue, action: deny}`, `there is no worker "crm" my-crm`, "allow ask ask allow"},
		{`{tool: createIssue, action: allow}, {tool: craeteIssue, action: deny}`, `no tool matches "craeteIssue" createIssue`, "allow allow ask ask"},
		{`{tool: craeteIssue, action: ask}, {worker: my-crm, action: deny}, {action: allow}`, `no tool matches "craeteIssue" createIssue`, "deny deny deny ask"},
		{`{worker: my-crm, except: [delteIssue], action: allow}`, `no tool matches "delteIssue" deleteIssue`, "allow ask ask allow"},
		{`{worker: my-crm, action: allow}, {tool: deleteIssue, action: deny}`, "it must stand above policy.rules[0], which allows its tools", "allow allow ask allow"},
		{`{action: allow}, {worker: travel, action: deny}`, "it must stand above policy.rules[0], which allows its tools", "allow allow allow ask"},

		{`{worker: my-crm, action: allow}, {tool: "delete*", action: deny}`, "", "allow allow allow allow"},
		{`{tool: "getaway*", action: allow}, {worker: travel, action: deny}`, "", untouched},
		{`{tool: createIssue, action: allow}, {tool: createIssue, action: ask}`, "", untouched},
		{`{worker: my-crm, except: [deleteIssue, "drop*"], action: allow}`, "", untouched},
		{`{tool: "*issue", except: ["get*", "create*", "delete*", nothing], action: deny}`, "", untouched},
		{`{tool: "drop*", action: deny}`, "", untouched},
		{`{tool: "*issues", action: deny}`, "", untouched},
		{`{worker: travel, type: delete, action: deny}`, "", untouched},
		{`{worker: gitlab, tool: merge, action: deny}`, "", untouched},
		{`{worker: my-crm, tool: sendMail, action: deny}`, "", untouched},
		{`{tool: craeteIssue, action: allow}`, "", untouched},
	} {
		review := compile(t, "rules: ["+c.rules+"]").Review(known())
		var void string
		for _, v := range review.Void {
			void += strings.Join(append([]string{v.Why}, v.Nearest[:min(1, len(v.Nearest))]...), " ")
		}
		var decisions []string
		for _, tool := range all {
			decisions = append(decisions, string(review.Decide(tool).Action))
		}
		if void != c.void || strings.Join(decisions, " ") != c.decisions {
			t.Errorf("%s: void %q, decisions %v", c.rules, void, decisions)
		}
	}
}

func TestARuleMayBeForAWorkerThatHasNotAnswered(t *testing.T) {
	workers := append(known(), Worker{Name: "wiki"})
	review := compile(t, `rules: [{worker: wiki, tool: erase, action: deny}, {tool: craeteIssue, action: deny}]`).Review(workers)
	if review.Void != nil || review.Idle != nil || review.Decide(createIssue).Action != Ask || review.Decide(getaway).Action != Allow {
		t.Errorf("got %+v", review)
	}
}

func TestIdleRules(t *testing.T) {
	p := compile(t, `rules: [{worker: my-crm, action: ask}, {tool: getIssue, action: allow}, {tool: "drop*", action: deny}]`)
	want := []string{
		"policy.rules[1] has no effect, because the first matching rule decides; move it up",
		"policy.rules[2] matches no known tool; check its spelling with `speedwave search`",
	}
	if diff := cmp.Diff(want, p.Review(known()).Idle); diff != "" {
		t.Error(diff)
	}
}
