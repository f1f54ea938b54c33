package hub

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"speedwave/hub/control"
	"speedwave/hub/internal/endpoint"
	"speedwave/hub/internal/excerpt"
	"speedwave/hub/internal/fault"
	"speedwave/hub/sandbox"
)

// The limits are in characters, as a model behind the proxy reads them.
const (
	maxOutput = 40_000
	// minAside is what console output and notices keep beside a value that has
	// used up maxOutput.
	minAside = 4000
)

// result lays out what the model gets: the value or the error, then console
// output and notices, then media. All is masked before it is cut.
func (x *execution) result(output sandbox.Output, err *fault.Error) control.Result {
	var result control.Result
	var cuts []string
	if err == nil {
		var text string
		if text, err = x.maskValue(output); err == nil {
			result.Content = []control.Block{endpoint.Text(x.fitValue(text, output, &cuts))}
		}
	}
	if err != nil {
		err = new(*err)
		err.Message = x.withTypes(err.Message)
		result = endpoint.Failure(present(x.script.LeaveText, err, &x.output), x.writes.list())
	}

	if len(output.Console)+len(output.Notices)+len(cuts) > 0 {
		_, used := excerpt.Fit(result.Content[0].Text, maxOutput)
		room := max(minAside, maxOutput-used)
		result.Content = append(result.Content, endpoint.Text(x.aside(output, room, cuts)))
	}
	if x.rehearsal != nil {
		result.Content = append(result.Content, x.rehearsed())
	}
	result.Meta.Incomplete = output.Incomplete
	for _, media := range output.Media {
		data, withheld := x.script.MaskMedia(media.Data, media.MIMEType, &x.output)
		block := control.Block{Type: media.Type, Data: data, MIMEType: media.MIMEType}
		if withheld {
			block = endpoint.Text(data)
		}
		result.Content = append(result.Content, block)
	}
	return result
}

func (x *execution) maskValue(output sandbox.Output) (string, *fault.Error) {
	if !output.IsJSON {
		return x.script.LeaveText(output.Text, &x.output), nil
	}
	masked, err := x.script.LeaveJSON([]byte(output.Text), &x.output)
	if err != nil {
		return "", fault.New(fault.ScriptError, "The script ran, but its result is held back because it cannot be masked: %v", err)
	}
	return string(masked), nil
}

// fitValue shortens a masked value that is over the limit, so that JSON stays JSON, and keeps the whole.
func (x *execution) fitValue(masked string, output sandbox.Output, notices *[]string) string {
	if head, _ := excerpt.Fit(masked, maxOutput); x.client.Whole || len(head) == len(masked) {
		return masked
	} else if !output.IsJSON {
		return x.cut(masked, maxOutput, notices, "the result", x.keptWhole(output.JSON()))
	}
	shown, leftOut := excerpt.FitJSON(masked, maxOutput)
	*notices = append(*notices, fmt.Sprintf("Notice: the result is too long, and shows only %s. %s", leftOut, x.keptWhole(output.JSON())))
	return shown
}

func (x *execution) keptWhole(value []byte) string {
	if id := x.hub.shelf.put(x.script.Keep(value)); id != "" {
		return fmt.Sprintf("The next script gets all of it with await kept(%q): filter, count or slice it there.", id)
	}
	return "It is too large to be kept; return fewer fields or items."
}

// aside returns the second block. Notices get their room before the console.
func (x *execution) aside(output sandbox.Output, room int, cuts []string) string {
	lines := make([]string, len(output.Notices))
	for i, notice := range output.Notices {
		lines[i] = "Notice: " + tidy(x.script.LeaveText(x.withTypes(notice), &x.output))
	}
	notices := x.cut(strings.Join(lines, "\n"), room/2, &cuts, "the list of notices", "Await each call, or use batch.")

	var parts []string
	if len(output.Console) > 0 {
		console := x.script.LeaveText(strings.Join(output.Console, "\n"), &x.output)
		parts = append(parts, "Console:\n"+x.cut(console, room-utf8.RuneCountInString(notices), &cuts, "the console output", "Log less."))
	}
	if notices != "" {
		parts = append(parts, notices)
	}
	return strings.Join(append(parts, cuts...), "\n")
}

// cut returns the start of a text that is over the limit, and adds a notice. The limits spare a model's context, so a
// client that is no model gets all.
func (x *execution) cut(text string, limit int, notices *[]string, what, advice string) string {
	if x.client.Whole {
		return text
	}
	head, _ := excerpt.Fit(text, limit)
	if len(head) < len(text) {
		*notices = append(*notices, fmt.Sprintf("Notice: %s was cut to its first %d of %d characters. %s",
			what, utf8.RuneCountInString(head), utf8.RuneCountInString(text), advice))
	}
	return head
}

// refusal reports an error in the hub's own words, from before any script ran.
func refusal(err *fault.Error) control.Result {
	shown := *err
	shown.Message = tidy(err.Message)
	return endpoint.Failure(&shown, []endpoint.Write{})
}
