package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"speedwave/hub/pii"
	"speedwave/scripts/internal/rig"
)

// A kind is a script's template, with what it has to give.
type kind struct {
	name string
	// weight is how many of a thousand scripts are of this kind.
	weight int
	// In code and value, $w is a worker and $n the script's number. Each $ref in
	// code is the name of one write, and the value is a regular expression.
	code, value string
	// failures are the codes with which it has to end, if it has no value.
	failures []string
	// A runaway has a timeout of its own, or a client that hangs up when its patience ends.
	timeout, patience time.Duration
}

// short is the limit of a script that would never end.
const short = 300 * time.Millisecond

var (
	token    = pii.TokenPattern("EMAIL")
	timesOut = []string{"TIMEOUT"}
	// On a busy machine, time can run out before another limit is reached.
	hitsLimit = []string{"LIMIT_EXCEEDED", "TIMEOUT"}
)

var kinds = []kind{
	{name: "empty", weight: 100, code: `const stale = globalThis.left; globalThis.left = 1; return stale ?? $n`, value: `$n`},
	{name: "read", weight: 200, code: `return (await $w.getItem({id: $n})).title`, value: `Item $n`},
	{
		name: "personal data", weight: 200,
		code: `const customer = await $w.getCustomer({id: $n}); console.log(customer); return customer`,
		value: `{"id":$n,"mail":"` + token + `","card":"` + pii.TokenPattern("CARD") +
			`","password":"` + pii.TokenPattern("SENSITIVE_FIELD") + `"}`,
	},
	{
		name: "write", weight: 250,
		code:  `const {id, mail} = await $w.getCustomer({id: $n}); return (await $w.record({ref: $ref, id, mail, ms: 2})).ok`,
		value: `true`,
	},
	{
		name: "write to all", weight: 60,
		code: `const id = $n, mail = "customer$n@example.com";
			return (await Promise.all([plugin.record({ref: $ref, id, mail, ms: 10}), command.record({ref: $ref, id, mail, ms: 10}),
				remote.record({ref: $ref, id, mail, ms: 10}), direct.record({ref: $ref, id, mail, ms: 10})])).length`,
		value: `4`,
	},
	{name: "unawaited write", weight: 40, code: `$w.record({ref: $ref, ms: 5}); return $n`, value: `$n`},
	{name: "many reads", weight: 30, code: `return (await Promise.all(Array.from({length: 10}, (_, id) => $w.getItem({id})))).length`, value: `10`},
	{name: "many rows", weight: 10, code: `return (await $w.rows({n: 400})).at(-1).mail`, value: token},
	{name: "built-in", weight: 50, code: `const [id] = await redmine.listIssueIds({project: "speedwave"}); return (await redmine.getIssue({id})).id === id`, value: `true`},
	{name: "tool error", weight: 30, code: `await $w.fail({id: $n})`, failures: []string{"TOOL_ERROR"}},
	{name: "thrown data", weight: 20, code: `throw new Error("no customer$n@example.com")`, failures: []string{"SCRIPT_ERROR"}},

	{name: "endless loop", weight: 2, code: `for (;;) {}`, failures: timesOut, timeout: short},
	{name: "endless promises", weight: 1, code: `for (;;) await null`, failures: timesOut, timeout: short},
	{name: "endless regexp", weight: 1, code: `return /^(a+)+(?=b)$/.test("a".repeat(64))`, failures: timesOut, timeout: short},
	{name: "endless writes", weight: 1, code: `for (let i = 0; ; i++) await $w.record({ref: $ref + "_" + i, ms: 5})`, failures: timesOut, timeout: short},
	{name: "silent worker", weight: 1, code: `await $w.record({ref: $ref, ms: 3000})`, failures: timesOut, timeout: short},
	{name: "endless memory", weight: 1, code: `for (const all = []; ; ) all.push("x".repeat(2 ** 26) + all.length)`, failures: hitsLimit, timeout: 2 * short},
	{name: "endless recursion", weight: 1, code: `const deeper = () => deeper() + 1; return deeper()`, failures: []string{"LIMIT_EXCEEDED", "SCRIPT_ERROR"}, timeout: time.Minute},
	{name: "endless output", weight: 1, code: `for (;;) console.log("customer$n@example.com ".repeat(100))`, failures: hitsLimit, timeout: short},
	{name: "client hangs up", weight: 1, code: `for (let i = 0; ; i++) await $w.record({ref: $ref + "_" + i, ms: 5})`, patience: short},
}

// surges are run by all clients at once. $m is a size in megabytes. The hub may be too busy, but nothing may die.
var surges = []kind{
	{name: "large result", code: `return (await $w.rows({n: 4000 * $m})).at(-1).mail`, value: token},
	{name: "large arguments", code: `return (await $w.echo({id: $n, pad: "some text ".repeat(1e5 * $m)})).id`,
		value: `$n`},
	{name: "many results", code: `return (await Promise.all(Array.from({length: 4 * $m},
		() => $w.rows({n: 1000}).then((r) => r.length)))).at(-1)`, value: `1000`},
	{name: "large results", code: `return (await Promise.all([1, 2, 3].map(() => $w.rows({n: 2000 * $m})))).length`, value: `3`},
}

// newSurge returns the script of a number in which each of the surges meets each worker in turn.
func newSurge(number, megabytes int) script {
	k := surges[number%len(surges)]
	k.code, k.failures = strings.ReplaceAll(k.code, "$m", strconv.Itoa(megabytes)), []string{"BUSY"}
	return fill(k, number, mocks[number/len(surges)%len(mocks)])
}

// deck has each kind as often as its weight says, in an order that is the same in every run.
var deck = func() []*kind {
	var deck []*kind
	for i := range kinds {
		deck = append(deck, slices.Repeat([]*kind{&kinds[i]}, kinds[i].weight)...)
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}()

// script is a kind with its blanks filled in.
type script struct {
	kind
	number int
	worker string
	// writes are the names of those that have happened if the script gives its value.
	writes []string
}

func newScript(number int) script {
	// The workers move on by one with each pass through the deck, so that every kind meets them all.
	return fill(*deck[number%len(deck)], number, mocks[(number+number/len(deck))%len(mocks)])
}

func fill(k kind, number int, worker string) script {
	s := script{kind: k, number: number, worker: worker}
	blanks := strings.NewReplacer("$w", s.worker, "$n", strconv.Itoa(number))
	s.code, s.value = blanks.Replace(s.code), blanks.Replace(s.value)
	for strings.Contains(s.code, "$ref") {
		ref := fmt.Sprintf("w%d_%d", number, len(s.writes))
		s.code, s.writes = strings.Replace(s.code, "$ref", strconv.Quote(ref), 1), append(s.writes, ref)
	}
	return s
}

func (s script) String() string { return fmt.Sprintf("script %d (%s, %s)", s.number, s.name, s.worker) }

func (s script) runaway() bool { return s.timeout > 0 || s.patience > 0 }

// longestWait is past the hub's own default limit, so a script that takes it is stuck.
const longestWait = 70 * time.Second

func (s script) run(ctx context.Context, client *rig.Client) (rig.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(s.patience, longestWait))
	defer cancel()
	return client.Execute(ctx, s.code, s.timeout)
}

func (s script) expects(result rig.Result, err error) bool {
	switch {
	case err != nil:
		return s.patience > 0 && errors.Is(err, context.DeadlineExceeded)
	case result.Failed:
		return slices.Contains(s.failures, result.Code())
	}
	return s.value != "" && regexp.MustCompile("^"+s.value+"$").MatchString(result.Text)
}
