package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"speedwave/hub/control"
	"speedwave/hub/internal/schema"
	"speedwave/hub/mcpwire"
	"speedwave/hub/signature"
	"speedwave/hub/upstream"
)

// LongTimeout is the limit of a tool in the "long" class, and the most that any can ask for.
const LongTimeout = 10 * time.Minute

// Tool is a worker's tool, ready to be found and called.
type Tool struct {
	// The worker's own declaration: Name, Description, schemas and annotations.
	upstream.Tool
	// Service is the worker's name as it was added.
	Service string
	// Method is the tool's name in a script, and Path the same with its object: redmine.getIssue.
	Method, Path string
	Type         mcpwire.ToolType
	// Undeclared says that Type is Delete only because the tool leaves out destructiveHint.
	Undeclared bool
	// Deferred is false for a tool that asks to be shown without a search.
	Deferred bool
	// Timeout is the tool's own time limit, or 0.
	Timeout time.Duration
	// Fingerprint changes with the title, the description, the schemas and the
	// annotations, but not with their spacing or the order of their keys.
	Fingerprint string
	// Brief returns its signature with only the required arguments.
	Brief func() string

	client    *upstream.Client
	validator func() *schema.Validator
	results   *results
}

// Validate checks JSON arguments against the tool's input schema. The error
// names the wrong arguments and quotes no value. Undeclared ones are allowed, but may be ignored.
func (t *Tool) Validate(args []byte) (undeclared []string, err error) {
	return t.validator().Validate(args)
}

// Call sends the arguments to the worker, whatever its last known state. It
// applies neither Validate nor Timeout.
func (t *Tool) Call(ctx context.Context, args []byte) (upstream.Result, *upstream.Error) {
	return t.client.Call(ctx, &t.Tool, args)
}

func newService(name, global string, listing upstream.Listing, client *upstream.Client) *Service {
	s := &Service{Name: name, Global: global, State: control.Up, Listed: true, Skipped: listing.Skipped, callable: map[string]*Tool{}}
	names := make([]string, len(listing.Tools))
	for i, declared := range listing.Tools {
		names[i] = declared.Name
	}
	for i, method := range MethodNames(names) {
		t := newTool(listing.Tools[i])
		t.Service, t.Method, t.Path, t.client = name, method, global+"."+method, client
		s.Tools = append(s.Tools, t)
		s.callable[t.Name], s.callable[method] = t, t
	}
	slices.SortFunc(s.Tools, func(a, b *Tool) int { return strings.Compare(a.Method, b.Method) })
	return s
}

func newTool(declared upstream.Tool) *Tool {
	t := &Tool{Tool: declared, Fingerprint: Fingerprint(declared)}
	t.results, t.Brief = new(results), sync.OnceValue(func() string { return signature.Brief(t.InputSchema) })
	t.validator = sync.OnceValue(func() *schema.Validator { return schema.NewValidator(t.InputSchema) })

	t.Type, t.Undeclared = TypeOf(t.Name, t.Annotations)
	meta := schema.Parse(t.Meta)
	t.Deferred = !meta.Get("deferLoading").Is(false)
	if ms, err := strconv.ParseFloat(meta.Get("timeoutMs").Text(), 64); err == nil && ms > 0 {
		t.Timeout = time.Duration(min(ms*float64(time.Millisecond), float64(LongTimeout)))
	} else if meta.Get("timeoutClass").String() == "long" {
		t.Timeout = LongTimeout
	}
	return t
}

// Fingerprint returns the Tool.Fingerprint of a declaration. Pins store it, so
// the way it is computed must not change.
func Fingerprint(t upstream.Tool) string {
	sum := sha256.New()
	for _, part := range []json.RawMessage{mcpwire.AppendQuoted(nil, t.Title), mcpwire.AppendQuoted(nil, t.Description), t.InputSchema, t.OutputSchema, t.Annotations} {
		// RFC 8785, except that big integers keep their digits. What has no
		// canonical form, such as an absent part, is hashed as it is.
		value := jsontext.Value(part).Clone()
		_ = value.Canonicalize(jsontext.CanonicalizeRawInts(false))
		sum.Write(append(value, 0))
	}
	return "sha256:" + hex.EncodeToString(sum.Sum(nil))
}

// Pin returns a declaration in the form in which it is pinned.
func Pin(t upstream.Tool) control.Tool {
	toolType, _ := TypeOf(t.Name, t.Annotations)
	return control.Tool{
		Name: t.Name, Fingerprint: Fingerprint(t), Type: toolType, Title: t.Title, Description: t.Description,
		InputSchema: t.InputSchema, OutputSchema: t.OutputSchema, Annotations: t.Annotations,
	}
}
