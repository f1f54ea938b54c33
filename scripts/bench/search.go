package main

import (
	"context"
	"encoding/json"
	"fmt"
)

// generatedServices have a hundred tools each.
const generatedServices = 28

// queries are made of the catalogue's most frequent words, so each matches many tools.
var queries = []string{"list issue", "create a comment on the merge request", "update project status", "search repository file", "delete user"}

// search compares a search in a large catalogue with an empty script on the same hub.
func (b *bench) search(ctx context.Context) error {
	stack, err := b.rig.Up(ctx, b.runtime)
	if err != nil {
		return err
	}
	for n := range generatedServices {
		if err := stack.AddWorker(ctx, fmt.Sprint("service-", n), "--url", fmt.Sprintf("%s/generated/%d/mcp", b.server.URL, n)); err != nil {
			return err
		}
	}
	hub := stack.Client()
	everything, err := hub.Call(ctx, "search_tools", json.RawMessage(`{"query":"*"}`))
	if err != nil {
		return err
	}
	var catalogue struct{ Total int }
	if err := json.Unmarshal([]byte(everything.Text), &catalogue); err != nil {
		return err
	}

	asked := 0
	search := action(func(ctx context.Context) error {
		asked++
		return call(hub, "search_tools", fmt.Sprintf(`{"query":%q}`, queries[asked%len(queries)]), `"signature"`)(ctx)
	})
	return b.compare(ctx, fmt.Sprintf("search in %d tools", catalogue.Total), 2, 1000, search.timed, script(hub, `return 1`, "1").timed)
}
