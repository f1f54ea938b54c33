package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"speedwave/hub/control"
	"speedwave/hub/internal/excerpt"
	"speedwave/hub/mcpwire"
	"speedwave/hub/text"
)

const (
	// maxShownArguments is what a client's dialog can be expected to show.
	maxShownArguments = 2000
	// dialogWidth fits a dialog in a terminal of 80 columns.
	dialogWidth = 74
)

// restKey names the one field of approvalForm.
const restKey = "rest_of_script"

var approvalForm = json.RawMessage(`{"type":"object","properties":{"` + restKey + `":` +
	`{"type":"boolean","title":"Also allow this tool for the rest of the script","default":false}}}`)

// elicit asks through the client. A dialog that was dismissed or never shown,
// as in a headless client, is no answer: the terminal can still give one.
func (x *execution) elicit(ctx context.Context, c *call, approval control.Approval) (answer control.Answer, answered bool) {
	masked, err := x.script.LeaveJSON(c.written, nil)
	if err != nil {
		return answer, false
	}
	arguments := dialogArguments(masked)
	if head := excerpt.Head(arguments, maxShownArguments); head != arguments {
		arguments = fmt.Sprintf("%s\n… and %d more characters", head, utf8.RuneCountInString(arguments[len(head):]))
	}
	kind := string(c.tool.Type)
	if c.withSecret {
		kind += ", WITH A SECRET"
	}
	question, form := fmt.Sprintf("Allow %s (%s)?", c.tool.Path, kind), approvalForm
	if approval.GoOn {
		question = fmt.Sprintf("Go on past %d writes, to the script's end? Next: %s.", *c.view.Policy.MaxWrites, c.tool.Path)
		form = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	result, err := x.client.Elicit(ctx, &mcp.ElicitParams{
		Mode:            "form", // the SDK would write "", which clients refuse
		Message:         fmt.Sprintf("%s In full and unmasked: `speedwave approve -p %s`\n%s", question, c.view.Project, arguments),
		RequestedSchema: form,
	})
	if err != nil {
		return answer, false
	}
	switch result.Action {
	case "accept":
		return control.Answer{Allow: true, Rest: result.Content[restKey] == true}, true
	case "decline":
		// A refusal carries no form, and nobody wants to refuse a hundred times.
		return control.Answer{Rest: true}, true
	}
	return answer, false
}

// dialogArguments lays out arguments for a dialog that may show only the start of its first few lines, as Claude Code's
// does. The shortest come first, so that a long text cannot push an id out of view.
func dialogArguments(arguments json.RawMessage) string {
	var object map[string]json.RawMessage
	if json.Unmarshal(arguments, &object) != nil || len(object) == 0 {
		return text.Escape(string(arguments))
	}
	var members []string
	for key, value := range object {
		members = append(members, text.Escape(fmt.Sprintf("%q: %s", key, mcpwire.JSON(value))))
	}
	slices.SortFunc(members, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	lines := []string{members[0]}
	for _, member := range members[1:] {
		if last := len(lines) - 1; len(lines[last])+len(", ")+len(member) <= dialogWidth {
			lines[last] += ", " + member
		} else {
			lines = append(lines, member)
		}
	}
	return strings.Join(lines, ",\n")
}
