package gitlab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/hub/text"
)

// given returns nil for a zero value, which keeps a parameter out of the request.
func given[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// labelList tells an absent list, nil, from an empty one, which clears labels.
func labelList(names []string) *gl.LabelOptions {
	if names == nil {
		return nil
	}
	return new(gl.LabelOptions(names))
}

// timeArgument reads an optional time. Without an offset it is in the user's zone, as in a script.
func timeArgument(field, value string) (*time.Time, error) {
	if value = strings.TrimSpace(value); value == "" {
		return nil, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(value, " ", "T", 1), time.Local); err == nil {
			return &t, nil
		}
	}
	return nil, fmt.Errorf("%s: %q is not a date or time; write 2027-03-28 or 2027-03-28T09:00:00Z", field, value)
}

var quickAction = text.Pattern(`^/\w+(\s|$)`)

// refuseQuickActions keeps a comment or description from acting as a command. It makes no exception for code blocks:
// to differ from GitLab on where one ends would let a command through.
func refuseQuickActions(field string, text *string) error {
	if text == nil {
		return nil
	}
	// GitLab drops carriage returns before it looks.
	for i, line := range strings.Split(strings.TrimSpace(strings.ReplaceAll(*text, "\r", "")), "\n") {
		if command := quickAction().FindString(line); command != "" {
			return fmt.Errorf("%s: line %d starts with %s, which GitLab may run as a quick action; use the tool for that action, or keep it as text with a backslash before it (a space, inside a code block)",
				field, i+1, strings.TrimSpace(command))
		}
	}
	return nil
}

// A moment is a time without GitLab's milliseconds.
type moment string

func (m *moment) UnmarshalText(text []byte) error {
	*m = moment(text)
	if t, err := time.Parse(time.RFC3339, string(text)); err == nil {
		*m = moment(t.Format(time.RFC3339))
	}
	return nil
}

// A name stands for the object that GitLab sends for a user, a milestone, an approval or a kind of artifact.
type name string

func (n *name) UnmarshalJSON(data []byte) error {
	var object struct {
		Username, Title string
		User            name
		FileType        string `json:"file_type"`
	}
	err := json.Unmarshal(data, &object)
	*n = cmp.Or(object.User, name(cmp.Or(object.Username, object.Title, object.FileType)))
	return err
}
