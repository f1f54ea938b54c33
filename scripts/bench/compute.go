package main

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"speedwave/scripts/internal/rig"
)

// grouping times itself, so that neither side pays for its start.
const grouping = `
const rows = Array.from({length: 20000}, (_, id) => ({id, owner: "owner " + (id * 31) % 89, cost: (id * 7907) % 997 / 4, done: id % 4 === 0}));
const began = Date.now(), sums = {};
for (const {owner, cost} of rows.filter((row) => !row.done)) sums[owner] = (sums[owner] ?? 0) + cost;
const [[top]] = Object.entries(sums).sort((a, b) => b[1] - a[1]);
const [dearest] = [...rows].sort((a, b) => b.cost - a.cost || a.id - b.id);
return (Date.now() - began) + " " + top + "/" + dearest.id;`

// idioms each return N.
var idioms = [][2]string{
	{"exec loop", `const text = "ż" + "a1 ".repeat(N), digit = /\d/g; let n = 0; while (digit.exec(text)) n++; return n`},
	{"shift", `const queue = Array.from({length: N}, () => 1); let n = 0; while (queue.length) n += queue.shift(); return n`},
	{"template", "let text = ''; for (let i = 0; i < N; i++) text = `${text}row ${i % 10}\\n`; return text.length / 6"},
}

// compute measures work that needs no worker.
func (b *bench) compute(ctx context.Context) error {
	stack, err := b.rig.Up(ctx, b.runtime)
	if err != nil {
		return err
	}
	hub := stack.Client()
	for _, idiom := range idioms {
		of := func(n string) trial { return script(hub, "const N = "+n+"; "+idiom[1], n).timed }
		if err := b.compare(ctx, idiom[0]+", 4 times the items", 5, 9, of("80000"), of("20000")); err != nil {
			return err
		}
	}
	if _, err := exec.LookPath("node"); err != nil {
		b.row("grouping against Node.js", "", "", "", "not measured, as node is not on the PATH")
		return nil
	}
	if err := b.againstNode(ctx, hub, "grouping against Node.js", grouping); err != nil {
		return err
	}
	return b.againstNode(ctx, hub, "the same with any comparison", strings.ReplaceAll(grouping, "=> b.cost", "=> +b.cost"))
}

func (b *bench) againstNode(ctx context.Context, hub *rig.Client, name, code string) error {
	answers := map[string]bool{}
	took := func(output string, err error) (time.Duration, error) {
		ms, answer, _ := strings.Cut(strings.TrimSpace(output), " ")
		if answers[answer] = true; err != nil || len(answers) > 1 {
			return 0, cmp.Or(err, fmt.Errorf("the answers differ: %v", answers))
		}
		return time.ParseDuration(ms + "ms")
	}
	return b.compare(ctx, name, 8, 15, func(ctx context.Context) (time.Duration, error) {
		result, err := hub.Execute(ctx, code, 0)
		return took(result.Text, err)
	}, func(ctx context.Context) (time.Duration, error) {
		output, err := exec.CommandContext(ctx, "node", "-p", "(() => {"+code+"})()").Output()
		return took(string(output), err)
	})
}
