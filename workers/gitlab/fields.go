package gitlab

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"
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

var quickAction = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^/\w+(\s|$)`) })

// refuseQuickActions keeps a comment or description from acting as a command.
// It makes no exception for code blocks: to differ from GitLab on where one
// ends would let a command through.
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

// one converts the answer to a call: one(projectOf)(api.GetProject(…)).
func one[A, T any](convert func(A) T) func(A, *gl.Response, error) (T, error) {
	return func(answer A, _ *gl.Response, err error) (converted T, _ error) {
		if err != nil {
			return converted, err
		}
		return convert(answer), nil
	}
}

func stamp(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.Format(time.RFC3339)
}

func username(user *gl.BasicUser) string {
	if user == nil {
		return ""
	}
	return user.Username
}

func milestoneTitle(milestone *gl.Milestone) string {
	if milestone == nil {
		return ""
	}
	return milestone.Title
}
