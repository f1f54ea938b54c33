package main

import (
	"context"
	"fmt"
	"strconv"

	"golang.org/x/sync/errgroup"

	"speedwave/scripts/internal/rig"
)

const oneCall = `return (await mock.getItem({id: 1})).id`

// calls compares scripts with a single direct call to the same worker.
func (b *bench) calls(ctx context.Context) error {
	stack, err := b.rig.Up(ctx, b.runtime)
	if err != nil {
		return err
	}
	url := b.server.URL + "/mcp"
	if err := stack.AddWorker(ctx, "mock", "--url", url); err != nil {
		return err
	}
	plugin, err := rig.WorkerPlugin(ctx)
	if err == nil {
		err = stack.AddWorker(ctx, "plugin", "--plugin", plugin, "--secret-env", "MOCK_KEY=MOCK_KEY")
	}
	if err != nil {
		return err
	}
	hub, worker := stack.Client(), rig.NewClient(url, "")
	hundred := func(call string) action {
		return script(hub, `return (await batch(Array.from({length: 100}, (_, id) => `+call+`))).results.length`, "100")
	}
	// The count is right only if the addresses are masked.
	rows := func(n int) action {
		return script(hub, fmt.Sprintf(`return (await mock.rows({n: %d})).filter((row) => row.open && row.mail.startsWith("[EMAIL:")).length`, n), strconv.Itoa(n/4))
	}
	echo := call(worker, "echo", `{}`, `{}`)
	for _, c := range []struct {
		name              string
		most              float64
		rounds            int
		subject, baseline action
	}{
		{"empty script", 2.2, 1000, script(hub, `return 1`, "1"), echo},
		{"one call", 3.8, 1000, script(hub, oneCall, "1"), getItem(worker)},
		{"100 calls", 16, 100, hundred(`mock.getItem({id})`), echo},
		{"100 calls of a plugin", 0, 100, hundred(`plugin.getItem({id})`), echo},
		{"100 calls of 20 ms", 1.6, 30, hundred(`mock.slow({ms: 20})`), call(worker, "slow", `{"ms":20}`, "true")},
		{"1 MB with 4,000 addresses", 2.5, 30, rows(4000), call(worker, "rows", `{"n":4000}`, "customer3999@")},
		{"10 MB against 1 MB", 12, 7, rows(40_000), rows(4000)},
	} {
		if err := b.compare(ctx, c.name, c.most, c.rounds, c.subject.timed, c.baseline.timed); err != nil {
			return err
		}
	}

	scripts := crowd(func() action { return script(stack.Client(), oneCall, "1") })
	calls := crowd(func() action { return getItem(rig.NewClient(url, "")) })
	took, base, err := b.medians(ctx, 9, scripts.timed, calls.timed)
	if err == nil {
		b.report(fmt.Sprintf("one call, from %d clients at once", crowdClients), took.Seconds()/base.Seconds(), 0, "x",
			fmt.Sprintf("%.0f scripts a second against %.0f calls", crowdActions/took.Seconds(), crowdActions/base.Seconds()))
	}
	return err
}

func getItem(worker *rig.Client) action { return call(worker, "get_item", `{"id":1}`, "Item 1") }

const (
	crowdClients = 16
	crowdActions = 100 * crowdClients
)

// crowd has several clients each repeat an action of its own.
func crowd(newClient func() action) action {
	var clients []action
	for range crowdClients {
		clients = append(clients, newClient())
	}
	return func(ctx context.Context) error {
		var group errgroup.Group
		for _, act := range clients {
			group.Go(func() (err error) {
				for i := 0; i < crowdActions/crowdClients && err == nil; i++ {
					err = act(ctx)
				}
				return err
			})
		}
		return group.Wait()
	}
}
