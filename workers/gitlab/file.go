package gitlab

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

// atRef is embedded in the input of the tools that read a repository.
type atRef struct {
	inProject
	Ref string `json:"ref,omitempty" jsonschema:"branch, tag or commit; default: the default branch"`
}

func repositoryPath(path string) string { return strings.Trim(strings.TrimPrefix(path+"/", "./"), "/") }

type treeEntry struct {
	Path string `json:"path"`
	Type string `json:"type" jsonschema:"blob (a file), tree (a folder) or commit (a submodule)"`
}

type treeQuery struct {
	atRef
	Path      string `json:"path,omitempty"`
	Recursive bool   `json:"recursive,omitempty"`
	kit.Paging
}

func (g *instance) listTree(ctx context.Context, in treeQuery) ([]treeEntry, error) {
	options := &gl.ListTreeOptions{
		ListOptions: gl.ListOptions{Pagination: "keyset", PerPage: 100}, // this endpoint ignores page numbers
		Ref:         given(in.Ref), Path: given(repositoryPath(in.Path)), Recursive: given(in.Recursive),
	}
	entries, err := follow[treeEntry](ctx, g, g.at(in.inProject, "/repository/tree"), options, in.Paging)
	// Git has no empty folders, but before 17.7 GitLab lists a missing one as empty.
	if err == nil && len(entries) == 0 && in.Offset == 0 && options.Path != nil {
		err = fmt.Errorf("path: %q is no folder of the repository; getFile reads a file", in.Path)
	}
	return entries, err
}

// An excerpt names a file, or a range of its lines.
type excerpt struct {
	Path     string `json:"path"`
	FromLine int    `json:"from_line,omitempty" minimum:"1"`
	ToLine   int    `json:"to_line,omitempty" minimum:"1"`
}

func (e excerpt) path() string { return repositoryPath(e.Path) }

// lines returns the first and last line that are asked for.
func (e excerpt) lines() (from, to int, err error) {
	if from, to = max(e.FromLine, 1), cmp.Or(e.ToLine, math.MaxInt32); to < from {
		err = errors.New("to_line: is before from_line")
	}
	return from, to, err
}

type file struct {
	Path       string `json:"path"`
	Size       int    `json:"size"`
	TotalLines int    `json:"total_lines"`
	Content    string `json:"content"`
	Notice     string `json:"notice,omitempty"`
}

// of returns the lines of data that e asks for. A binary file is left out.
func (e excerpt) of(data []byte) (file, error) {
	from, to, err := e.lines()
	result := file{Path: e.path(), Size: len(data)}
	if bytes.IndexByte(data, 0) >= 0 {
		result.Notice = "a binary file, whose content is left out"
		return result, err
	}
	if !utf8.Valid(data) {
		result.Notice = "not UTF-8: bytes that could not be read are shown as U+FFFD"
	}
	var content strings.Builder
	for line := range bytes.Lines(data) {
		if result.TotalLines++; from <= result.TotalLines && result.TotalLines <= to {
			content.Write(line)
		}
	}
	result.Content = content.String()
	return result, err
}

type fileQuery struct {
	atRef
	excerpt
}

type textQuery struct {
	fileQuery
	Encoding string `json:"encoding,omitempty" jsonschema:"if it is not UTF-8, such as windows-1250"`
}

func (g *instance) getFile(ctx context.Context, in textQuery) (file, error) {
	path, query := g.at(in.inProject, "/repository/files/%s", in.path()), filters{Ref: cmp.Or(in.Ref, "HEAD")}
	stored, err := get[struct {
		Size    int
		Content []byte
	}](ctx, g, path, query)
	data := stored.Content
	// GitLab guesses the encoding of a file that is not UTF-8, and converts it. Only the size shows that.
	if stored.Size > 0 && stored.Size != len(data) {
		var raw bytes.Buffer
		err = g.download(ctx, path+"/raw", query, &raw)
		data = raw.Bytes()
	}
	if err != nil {
		return file{}, err
	}
	size := len(data)
	if in.Encoding != "" {
		if data, err = kit.DecodeText(data, in.Encoding); err != nil {
			return file{}, err
		}
	}
	result, err := in.of(data)
	if result.Size = size; !utf8.Valid(data) && result.Content != "" {
		result.Notice += "; pass the file's encoding"
	}
	return result, err
}

type blameRange struct {
	FromLine int           `json:"from_line"`
	Commit   commitSummary `json:"commit"`
	Lines    []string      `json:"lines"`
}

func (g *instance) getBlame(ctx context.Context, in fileQuery) ([]blameRange, error) {
	from, to, err := in.lines()
	if err != nil {
		return nil, err
	}
	blamed, err := get[[]struct {
		Commit commit
		Lines  []string
	}](ctx, g, g.at(in.inProject, "/repository/files/%s/blame", in.path()), filters{Ref: cmp.Or(in.Ref, "HEAD")})
	var ranges []blameRange
	line := 1
	for _, r := range blamed {
		if first, end := max(from-line, 0), min(to-line+1, len(r.Lines)); first < end {
			r.Commit.Title, _, _ = strings.Cut(r.Commit.Message, "\n")
			ranges = append(ranges, blameRange{line + first, r.Commit.commitSummary, r.Lines[first:end]})
		}
		line += len(r.Lines)
	}
	return ranges, err
}

type codeMatch struct {
	Path     string `json:"path"`
	FromLine int64  `json:"from_line"`
	Text     string `json:"text"`
}

type codeQuery struct {
	atRef
	Query string `json:"query" jsonschema:"may hold the filters filename:, path: and extension:"`
	kit.Paging
}

func (g *instance) searchCode(ctx context.Context, in codeQuery) ([]codeMatch, error) {
	query := filters{Scope: "blobs", Search: in.Query, Ref: in.Ref}
	matches, err := list[gl.Blob](ctx, g, g.at(in.inProject, "/search"), query, in.Paging)
	if err == nil && len(matches) == 0 {
		err = g.checkRef(ctx, in.inProject, in.Ref)
	}
	return kit.Each(matches, func(b gl.Blob) codeMatch { return codeMatch{b.Path, b.Startline, b.Data} }), err
}
