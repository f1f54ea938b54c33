package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/hub/text"
)

// position completes the place of an inline comment from the diff. GitLab wants both paths of a renamed file, both
// numbers of an unchanged line, and only one of an added or removed line.
func (g *instance) position(ctx context.Context, in newDiscussion) (*gl.PositionOptions, error) {
	if (in.Path == "") != (in.NewLine == 0 && in.OldLine == 0) {
		return nil, errors.New("an inline comment needs path together with new_line or old_line")
	} else if in.Path == "" {
		return nil, nil
	}
	m, err := get[mrRecord](ctx, g, g.atMr(in.numbered, ""), nil)
	if err != nil {
		return nil, err
	}
	diffs, err := g.diffs(ctx, numberedList{in.numbered, whole}, m)
	if err != nil {
		return nil, err
	}
	path := repositoryPath(in.Path)
	i := slices.IndexFunc(diffs, func(d diff) bool { return d.Path == path })
	if i < 0 {
		i = slices.IndexFunc(diffs, func(d diff) bool { return d.OldPath == cmp.Or(in.OldPath, path) })
	}
	if i < 0 {
		return nil, fmt.Errorf("path: %q is not among the changed files, which listMrDiffs shows", path)
	}
	file, at := diffs[i], place{in.OldLine, in.NewLine}
	if !file.Omitted && in.NewLine != 0 {
		at = placeIn(file.Diff, after, in.NewLine)
	} else if !file.Omitted {
		at = placeIn(file.Diff, before, in.OldLine)
	}
	if in.OldLine != 0 && in.OldLine != at[before] {
		return nil, fmt.Errorf("old_line %d and new_line %d are not the same line; pass only one", in.OldLine, in.NewLine)
	}
	return &gl.PositionOptions{
		PositionType: new("text"), BaseSHA: &m.DiffRefs.BaseSha, StartSHA: &m.DiffRefs.StartSha, HeadSHA: &m.DiffRefs.HeadSha,
		NewPath: &file.Path, OldPath: new(cmp.Or(file.OldPath, file.Path)),
		NewLine: given(at[after]), OldLine: given(at[before]),
	}, nil
}

// A place is a line's number before and after a change, with 0 on the side that does not have the line.
type place [2]int64

// The sides of a place.
const before, after = 0, 1

var hunkHead = text.Pattern(`^@@ -(\d+)\S* \+(\d+)`)

// placeIn finds the line that has a number on one side of a file's diff. It may lie outside the hunks.
func placeIn(diff string, side int, number int64) (found place) {
	found[side] = number
	var next place
	for line := range strings.Lines(diff[max(0, strings.Index(diff, "@@ -")):]) {
		step := map[byte]place{'-': {1, 0}, '+': {0, 1}, ' ': {1, 1}}[line[0]]
		following := place{next[before] + step[before], next[after] + step[after]}
		if head := hunkHead().FindStringSubmatch(line); head != nil {
			following[before], _ = strconv.ParseInt(head[1], 10, 64)
			following[after], _ = strconv.ParseInt(head[2], 10, 64)
		}
		if following[side] > number {
			if step[before] != step[after] {
				return found
			}
			break
		}
		next = following
	}
	found[1-side] = number + next[1-side] - next[side]
	return found
}
