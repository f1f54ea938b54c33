package hub_test

import (
	"testing"

	"speedwave/hub/internal/endpoint"
	"speedwave/hub/internal/hubtest"
)

func TestADryRunListsWritesAndSendsNone(t *testing.T) {
	p, client, reveal := withTickets(t)
	got := client.Call(endpoint.Execute, hubtest.Script{DryRun: true, Code: tickets + `
		const note = await crm.saveNote({to: rows[0].assignee.name});
		await crm.deleteNote({id: 7});
		await crm.deleteNote({id: note.id});
		return await crm.deleteNote({id: "seven"}).catch((e) => e.code)`})
	hubtest.Equal(t, got.Text, "INVALID_ARGUMENTS")
	hubtest.Contains(t, reveal(got.Aside), "It would send 3 writes", `WRITE crm.saveNote {"to":"`+people[0]+`"}`,
		`DELETE crm.deleteNote {"id":7} (needs the user's approval)`, "not checked", "needs the result of crm.saveNote")
	hubtest.Lacks(t, got.Aside, people[0])

	// No spelling of the wish may lead to a write.
	for _, wish := range []map[string]any{{"dryRun": true}, {"dry_run": "True"}, {"dry-run": 1}, {"dry_run": "yes"}} {
		wish["code"] = `await crm.saveNote({})`
		client.Call(endpoint.Execute, wish)
	}
	hubtest.Equal(t, p.Worker.Received(), nil)
}
