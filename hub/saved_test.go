package hub_test

import (
	"testing"

	"speedwave/hub/control"
	"speedwave/hub/internal/endpoint"
	"speedwave/hub/internal/fault"
	"speedwave/hub/internal/hubtest"
)

func TestSavedScripts(t *testing.T) {
	p, client, reveal := withTickets(t)
	p.Configure(func(c *control.HubConfig) {
		c.Scripts = map[string]string{
			"ticket-owner": "/** Names who works on a ticket.\n * @param {integer} id\n * @param {string} [suffix=!] */" +
				tickets + `console.log("looked"); return rows[args.id].assignee.name + args.suffix`,
			"jot":   `await crm.saveNote(args)`,
			"again": `return await saved.again()`,
		}
	})
	hubtest.Contains(t, client.Search("who works on a ticket"), `"tool":"saved.ticketOwner"`, "id: number")
	got := client.Run(`return await saved.ticketOwner({id: 1})`)
	hubtest.Equal(t, reveal(got.Text), people[1]+"!")
	hubtest.Lacks(t, got.Text, people[1])
	hubtest.Contains(t, got.Aside, "looked")
	hubtest.Contains(t, client.Run(`await saved.ticketOwner({id: "one"})`).Error.Message, "id must be")
	hubtest.Contains(t, client.Run(`await saved.again()`).Error.Message, "4 deep")

	hubtest.Contains(t, client.Call(endpoint.Execute, hubtest.Script{Code: `await saved.jot({n: 1})`, DryRun: true}).Aside, `WRITE crm.saveNote {"n":1}`)
	hubtest.Equal(t, len(client.Run(`await saved.jot({n: 2}); throw "late"`).Writes), 1)
	p.Configure(func(c *control.HubConfig) { c.Workers[0].ReadOnly = true })
	hubtest.Equal(t, client.Run(`await saved.jot({n: 3})`).Error.Code, fault.Denied)
	hubtest.Equal(t, p.Worker.Received(), []string{`save_note {"n":2}`})
}

func TestSearchShowsTheShapeOfAResultAndNoData(t *testing.T) {
	_, client, _ := withTickets(t)
	hubtest.Contains(t, client.Search("crm.echo"), "Promise<unknown>")
	client.Run(tickets + `await crm.echo({total: 2, items: [{id: 1, title: "Secret plan"}, {id: 2}], by_owner: {[rows[0].assignee.name]: 1},
		by_day: {"2026-01-02": true}, by_team: {billing: 3, sales: 5}})`)
	found := client.Search("crm.echo")
	hubtest.Contains(t, found, "total: number", "items: {id: number; title?: string}[]")
	hubtest.Lacks(t, found, "Secret", "Ysolde", "TOKEN", "2026", "billing")
}

func TestAListInAnEnvelopeIsNotMissedSilently(t *testing.T) {
	client := hubtest.Start(t).Connect(hubtest.Route{}, nil)
	hubtest.Contains(t, client.Search("crm.echo"), "look at a small result", `"needs_approval":true`)
	const fetch = `const page = await crm.echo(JSON.parse(atob("eyJyZXN1bHQiOlsxLDJdfQ=="))); ` // {"result":[1,2]}
	for _, wrong := range []string{`return Object.entries(page.length ? page : {})`, `const result = page.items ?? []; return result.length`} {
		hubtest.Contains(t, client.Run(fetch+wrong).Aside, "crm.echo returns {result: number[]}")
	}
	for _, right := range []string{`return page`, `return page.result.length`, `const { result: all } = page; return all`, `console.log(page); return 1`} {
		hubtest.Lacks(t, client.Run(fetch+right).Aside, "Notice")
	}
}
