// Package sandbox runs the scripts of execute_code so that none can hurt the hub.
//
// The JavaScript engine cannot bound its own memory, and some of its built-ins
// cannot be interrupted. So a script is parsed and run in a child process: this
// same program, with an empty environment, a hard memory cap and, on Linux, no
// way to open a file or socket. Its only contact with the world is a pair of
// pipes, over which it asks a Host to make calls. The hub's side checks every
// frame and enforces the limits again, as if the child had been taken over.
//
// A Pool reuses children, each script in a fresh runtime, and replaces a child
// that was killed, crashed or grew large.
package sandbox

import (
	"context"
	"slices"
	"sync"

	"speedwave/hub/budget"
	"speedwave/hub/internal/fault"
	"speedwave/hub/mcpwire"
	"speedwave/hub/sandbox/internal/engine"
	"speedwave/hub/sandbox/internal/source"
	"speedwave/hub/sandbox/internal/wire"
)

// Description tells a model how to write a correct script.
const Description = `Run JavaScript or TypeScript that calls the functions found with search_tools. Each service is a global object; a method takes one object and returns a promise:
const ids = await service.listIds({ project: "x" });
const { results, errors } = await batch(ids.map((id) => service.getItem({ id })));
return results.map((r) => r.title);
Use top-level await, and return only what you need. Variables do not persist. A failed call throws an Error with code and retryable. Integers beyond 2^53 are BigInt.
Globals: standard built-ins, console, sleep(ms), URL, atob, btoa, and
- batch(promises) -> {results (successes only, in order), errors: [{index, error: string}]}
- await collectPages(paginate((offset, limit, page) => service.list({ page, limit }), {limit, maxItems})) -> all items. Use it for any paged list, by offset or page number: it takes an array or an object holding one
- await keep(value) -> id; await kept(id) gives it to a later script, so that a follow-up need not fetch again
Before a bulk change, run the script with dry_run: it sends reads and only lists the writes.
Not Node.js: no import, require, fetch, process, Buffer or eval.
Personal data and secrets reach you as tokens such as [PERSON:TOKEN_…]. In a literal or an argument a token stands for its value, so copy it exactly. Scripts see names, postal addresses and birth dates in clear, and e-mail as [EMAIL:TOKEN_…]@domain: filter, sort and join by these in the script. Each spelling has its own token, so apply toLowerCase() before you group or count. Other values stay tokens, with no order and no parts to search.`

// Host does what a script asks of the world. Its methods are called
// concurrently, and may keep the slices that they are given.
type Host interface {
	// Call sends args, one JSON value, to a method and returns its result as
	// valid JSON. The method is spelt as in the script. Call returns when ctx ends,
	// which it does at the latest once the result has left the hub. The globals keep and kept are methods of the
	// object "", and their args may be any value.
	Call(ctx context.Context, object, method string, args []byte) ([]byte, *fault.Error)
	// Mask returns text as it would look in a result.
	Mask(text string) (string, *fault.Error)
}

// Script is code with the world that it runs in.
type Script struct {
	Code     string
	Meanings Meanings
	Surface  *Surface // nil for no objects
	Host     Host
	// Memory, if set, grows by what the script sends before that is read. Its output stays counted.
	Memory *budget.Share
	// Panicked, if set, is told of a panic in the Host, on its goroutine. The script learns nothing of the cause, which
	// may hold data that is not masked.
	Panicked func(cause any)
}

// Meanings has texts and numbers that a script's literals may hold, each with the text that takes its place. Literals
// are changed after the code is parsed, so no such text can become code.
type Meanings = wire.Meanings

// The limits that a Host needs to know.
const (
	MaxScriptBytes = wire.MaxScriptBytes
	MaxMasks       = wire.MaxMasks
	MaxCalls       = wire.MaxCalls
	MaxValueBytes  = wire.MaxValueBytes
)

const (
	// NotSent is what a Host returns, as a JSON string, for a call that it only lists. The script gets a stand-in.
	NotSent = wire.NotSent
	// ResultType follows a tool's name in an error or a notice, for the Host to put the type in its place.
	ResultType = wire.ResultType
)

// Check returns the error with which a script would be refused before it runs, if any.
func Check(code string) error {
	if _, err := source.Compile(code, source.Setting{IsObject: func(string) bool { return true }}); err != nil {
		return err
	}
	return nil
}

// Output is what a script produced. None of it is masked or cut.
type Output struct {
	// Text is the returned value: a string as it is, anything else as JSON.
	Text   string
	IsJSON bool
	// Media are the image and audio blocks taken out of the returned value.
	Media []Media
	// Console has one entry for each call of a console method.
	Console []string
	// Notices tell of what the script may have missed, such as the failure of
	// a call that it did not await.
	Notices []string
	// Incomplete says that one of them tells of work that was lost.
	Incomplete bool
}

// JSON returns the value as JSON, also if it is a text.
func (o Output) JSON() []byte {
	if o.IsJSON {
		return []byte(o.Text)
	}
	return mcpwire.AppendQuoted(nil, o.Text)
}

// With returns the output with all of another's but its value.
func (o Output) With(other Output) Output {
	o.Console, o.Media, o.Incomplete = append(o.Console, other.Console...), append(o.Media, other.Media...), o.Incomplete || other.Incomplete
	for _, notice := range other.Notices {
		if !slices.Contains(o.Notices, notice) {
			o.Notices = append(o.Notices, notice)
		}
	}
	return o
}

// Media is an MCP content block. Type is "image" or "audio"; Data is base64.
type Media = wire.Media

// Object is a global whose methods are calls to the Host.
//
// Its Methods are listed in errors and by Object.keys, while its Aliases can
// only be called. Reads has those of both that change nothing. An Open
// object's methods are not known, so any name goes to the Host.
type Object = wire.Object

// Surface is an immutable set of objects in a time zone. A child receives it
// once, so keep a Surface for as long as its objects stay the same.
type Surface struct {
	encoded func() []byte
}

// NewSurface returns the Surface of objects, which must not change afterwards.
// The zone is a name of package timezone.
func NewSurface(objects []Object, timeZone string) *Surface {
	setting := wire.Setting{Objects: objects, TimeZone: timeZone}
	return &Surface{encoded: sync.OnceValue(func() []byte { return mcpwire.JSON(setting) })}
}

// Reserved reports whether name cannot be given to an Object, because it is a
// keyword, a global of the sandbox or refused in scripts.
func Reserved(name string) bool { return engine.Reserved(name) }
