package redmine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"speedwave/hub/text"
	"speedwave/workers/kit"
)

// changes collects the attributes to write to a record of type T, and for each
// the way to tell afterwards whether Redmine took it. Redmine answers with
// success when it drops what the workflow, the tracker or the role rules out.
type changes[T any] struct {
	attributes map[string]any
	checks     []check[T]
	custom     []customArgument
	// err is the first argument that could not be used.
	err error
}

// check returns what a record has for an argument, and whether that is the change.
type check[T any] struct {
	argument string
	read     func(T) (actual string, taken bool)
}

func newChanges[T any]() *changes[T] { return &changes[T]{attributes: map[string]any{}} }

func (c *changes[T]) fail(err error) { c.err = cmp.Or(c.err, err) }

// expect adds a check which passes if read gives want.
func (c *changes[T]) expect(argument, want string, read func(T) string) {
	c.checks = append(c.checks, check[T]{argument, func(record T) (string, bool) {
		got := tidy(read(record))
		return describeValue(got), got == tidy(want)
	}})
}

// text, like the setters below, does nothing for an argument that was not given.
func (c *changes[T]) text(name string, value *string, read func(T) string) {
	if value != nil {
		c.attributes[name] = *value
		c.expect(name, *value, read)
	}
}

func (c *changes[T]) date(name string, value *string, read func(T) string) {
	if value != nil && *value != "" {
		day, err := checkDate(name, *value)
		c.fail(err)
		value = &day
	}
	c.text(name, value, read)
}

func (c *changes[T]) number(name string, value *float64, read func(T) float64) {
	if value == nil {
		return
	}
	c.attributes[name] = *value
	c.checks = append(c.checks, check[T]{name, func(record T) (string, bool) {
		// Redmine rounds hours, to two places or to whole minutes.
		return formatNumber(read(record)), math.Abs(read(record)-*value) <= 0.015
	}})
}

// link points an attribute at the record that find gives for ref; "" and "none" clear it.
func (c *changes[T]) link(argument, attribute string, ref *kit.Ref, find func(kit.Ref) (named, error), read func(T) named) {
	if ref == nil || c.err != nil {
		return
	}
	var target named
	c.attributes[attribute] = ""
	if *ref != "" && *ref != "none" {
		target, c.err = find(*ref)
		c.attributes[attribute] = target.ID
	}
	c.checks = append(c.checks, check[T]{argument, func(record T) (string, bool) {
		return describeValue(read(record).Name), read(record).ID == target.ID
	}})
}

// replaces guards a text of which Redmine keeps no history. A change that drops any of the current text fails, unless
// the caller shows that it has read that text by passing it as old, the argument old_NAME.
func (c *changes[T]) replaces(name, current, old string) {
	if text, given := c.attributes[name].(string); given && !kit.Keeps(text, current) && tidy(old) != tidy(current) {
		c.fail(fmt.Errorf(`%[1]s: nothing was saved, as Redmine would keep no copy of the present text; to replace it, pass it as old_%[1]s: "%[2]s"`, name, current))
	}
}

// ready reports why the changes cannot be sent.
func (c *changes[T]) ready() error {
	if c.err == nil && len(c.attributes) == 0 {
		return errors.New("nothing to change; pass at least one field")
	}
	return c.err
}

// confirm compares the stored record with what was asked. event says what did
// happen, so that nobody repeats it: "issue #7 was created".
func (c *changes[T]) confirm(event string, record T) error {
	var ignored []string
	for _, check := range c.checks {
		if actual, taken := check.read(record); !taken {
			ignored = append(ignored, fmt.Sprintf("%s (it is %s)", check.argument, actual))
		}
	}
	if len(ignored) == 0 {
		return nil
	}
	advice := "The workflow, the tracker or the account's role may not allow it."
	if len(ignored) < len(c.checks) {
		advice += " The rest was saved: do not repeat the call."
	}
	return &kit.Error{Applied: true, Message: fmt.Sprintf("%s, but Redmine ignored %s. %s", event, strings.Join(ignored, ", "), advice)}
}

// create posts changes as a new record and confirms them. label names the record that Redmine made.
func create[T any](ctx context.Context, t *tracker, path, key string, c *changes[T], label func(T) string) (created T, err error) {
	if err := c.ready(); err != nil {
		return created, err
	}
	if created, _, err = call[T](ctx, t, enveloped(http.MethodPost, path, key, c.attributes), key); err != nil {
		return created, c.explain(err)
	}
	return created, c.confirm(label(created)+" was created", created)
}

// update sends changes to an existing record, reads it back and confirms them.
func update[T any](ctx context.Context, t *tracker, label, path, key string, c *changes[T], read func() (T, error)) (stored T, err error) {
	if err := c.ready(); err != nil {
		return stored, err
	}
	if _, err := t.send(ctx, enveloped(http.MethodPut, path, key, c.attributes)); err != nil {
		return stored, about(label, c.explain(err))
	}
	if stored, err = read(); err != nil {
		return stored, &kit.Error{Applied: true, Message: fmt.Sprintf("%s was saved, so do not repeat the call, but it could not be read back to confirm the change: %v", label, err)}
	}
	return stored, c.confirm(label+" was saved", stored)
}

func describeValue(value string) string {
	if value == "" {
		return "empty"
	}
	return strconv.Quote(abridge(value))
}

// tidy undoes what Redmine does to text that it stores.
func tidy(value string) string { return strings.TrimSpace(text.UnixLines(value)) }

func formatNumber(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

func sameNumber(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && x == y
}
