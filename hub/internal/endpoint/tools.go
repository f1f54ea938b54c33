package endpoint

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"speedwave/hub/internal/excerpt"
	"speedwave/hub/sandbox"
)

// The names of the two tools.
const (
	Search  = "search_tools"
	Execute = "execute_code"
)

// The context cost is fixed, in bytes of tools/list.
const (
	// baseBudget covers both tools with the names of the services.
	baseBudget = 3500
	// fullBudget also covers the tools that ask to be shown without a search.
	fullBudget = 6000
	// maxDescription is where Claude Code cuts a description.
	maxDescription = 4096
	// envelope is set aside for the message around the list.
	envelope = 100

	maxSummary = 120
)

const (
	searchDescription = "Finds the functions of this project's integrations, with TypeScript signatures, to call from execute_code. Search before using one."
	searchSchema      = `{"type":"object","properties":{` +
		`"query":{"type":"string","description":"Words, a sentence, a name, or *"},` +
		`"service":{"type":"string"},` +
		`"limit":{"type":"integer","default":8},` +
		`"include_deferred":{"type":"boolean"},` +
		`"detail_level":{"type":"string","enum":["names_only","with_descriptions","full_schema"]}` +
		`},"required":["query"]}`
	executeSchema = `{"type":"object","properties":{` +
		`"code":{"type":"string"},` +
		`"dry_run":{"type":"boolean"},` +
		`"timeout_ms":{"type":"integer","maximum":600000,"description":"Default 55000"}` +
		`},"required":["code"]}`
)

// Descriptions are all that varies about the two tools.
type Descriptions struct{ Search, Execute string }

func (d Descriptions) tools() []*mcp.Tool {
	// Without this, Claude Code hides the tools behind a search of its own.
	meta := mcp.Meta{"anthropic/alwaysLoad": true}
	// It also puts a result into a file from 50,000 characters on, which sealed tokens reach before their aliases do.
	roomy := mcp.Meta{"anthropic/alwaysLoad": true, "anthropic/maxResultSizeChars": 3 * excerpt.MaxSent}
	return []*mcp.Tool{
		{Name: Execute, Description: d.Execute, InputSchema: json.RawMessage(executeSchema), Meta: roomy},
		{Name: Search, Description: d.Search, InputSchema: json.RawMessage(searchSchema), Meta: meta, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
	}
}

func (d Descriptions) size() int { return envelope + wireSize(d.tools()) }

// Eager is a tool that asks to be shown without a search.
type Eager struct {
	Path string
	// Declaration is its signature and Summary.
	Declaration string
}

// Summary returns the start of a tool's description, as a comment.
func Summary(description string) string {
	first, _, _ := strings.Cut(strings.Join(strings.Fields(description), " "), ". ")
	if first == "" {
		return ""
	}
	return " // " + excerpt.Shorten(first, maxSummary)
}

// Describe returns descriptions that stay within the budget however many
// services and tools there are, and how many eager tools lack their signature.
func Describe(services []string, eager []Eager, timeZone string) (d Descriptions, unshown int) {
	d = Descriptions{Search: searchDescription, Execute: sandbox.Description}
	if timeZone != "" {
		d.Execute += "\nDate and Intl use the user's time zone, " + timeZone + "; toISOString gives UTC."
	}
	d.Search += nameList(" Services: ", services, baseBudget-d.size())
	if len(eager) == 0 {
		return d, 0
	}

	const heading, others = "\n\nReady without a search:", "\nSearch for the signatures of: "
	d.Execute += heading
	room := min(fullBudget-d.size(), maxDescription-len(d.Execute))
	paths := make([]string, len(eager))
	for i, tool := range eager {
		paths[i] = tool.Path
	}
	// Signatures leave room for the names of the others, up to half of it.
	forNames := min(wireSize(nameList(others, paths, room)), room/2)
	var rest []string
	for _, tool := range eager {
		line := "\n" + tool.Path + ": " + tool.Declaration
		if size := wireSize(line); size <= room-forNames {
			d.Execute += line
			room -= size
		} else {
			rest = append(rest, tool.Path)
		}
	}
	d.Execute += nameList(others, rest, room)
	return d, len(rest)
}

// nameList lists as many names as fit into room, and counts the others.
func nameList(heading string, names []string, room int) string {
	const more = "and %d more"
	if len(names) == 0 {
		return ""
	}
	if all := heading + strings.Join(names, ", "); wireSize(all) <= room {
		return all
	}
	room -= wireSize(heading + fmt.Sprintf(more, len(names)))
	shown := 0
	for ; shown < len(names) && wireSize(names[shown]) <= room; shown++ {
		heading += names[shown] + ", " // the separator takes the room of the two quotes in wireSize
		room -= wireSize(names[shown])
	}
	return heading + fmt.Sprintf(more, len(names)-shown)
}

// wireSize is the size of v as JSON, when all that is not ASCII is escaped.
func wireSize(v any) int {
	encoded, _ := json.Marshal(v) // strings and the two tools always encode
	size := 0
	for _, r := range string(encoded) {
		switch {
		case r > 0xFFFF:
			size += len(`\ud83d\ude00`)
		case r > 0x7F:
			size += len(`\u0000`)
		default:
			size++
		}
	}
	return size
}
