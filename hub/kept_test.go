package hub_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"testing"

	"speedwave/hub/internal/hubtest"
	"speedwave/hub/text"
)

func TestAKeptValueKeepsItsNames(t *testing.T) {
	p, client, reveal := withTickets(t)
	id := client.Run(tickets + `return await keep({rows, names: rows.map((row) => row.assignee.name), big: 2n ** 64n})`).Text
	later := fmt.Sprintf("const { rows, names, big } = await kept(%q); ", id)

	hubtest.Equal(t, client.Run(later+`return [names[0].length, big, rows[0].email.endsWith("@globex.example")]`).Text, "[16,18446744073709551616,true]")
	shown := client.Run(later + `return [names.join(" & ").toUpperCase(), rows]`).Text
	hubtest.Equal(t, personal.FindString(text.Fold(shown)), "")
	hubtest.Contains(t, reveal(shown), people[2])
	client.Run(later + `await crm.saveNote({to: rows[0].email, phone: rows[0].phone})`)
	hubtest.Equal(t, p.Worker.Received(), []string{`save_note {"to":"client0@globex.example","phone":"+48 510 070 890"}`})
	hubtest.Contains(t, client.Run(`await kept("kept-never")`).Error.Message, "Nothing is kept under that id")
}

func TestALongResultStaysJSONAndIsKeptWhole(t *testing.T) {
	client := hubtest.Start(t).Connect(hubtest.Route{}, nil)
	got := client.Run(`return {rows: Array.from({length: 9000}, (_, id) => ({id, title: "row"})), total: 9000}`)
	var shown struct {
		Rows  []struct{ Title string }
		Total int
	}
	hubtest.Must(t, json.Unmarshal([]byte(got.Text), &shown))
	hubtest.Equal(t, shown.Total, 9000)
	hubtest.Contains(t, got.Aside, fmt.Sprintf("the first %d of 9000 items of rows", len(shown.Rows)))
	hubtest.Equal(t, client.Run("return ("+regexp.MustCompile(`await kept\(.*?\)`).FindString(got.Aside)+").rows.at(-1).id").Text, "8999")
}
