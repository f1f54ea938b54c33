package gitlab

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

func fileTools() []kit.Tool {
	return []kit.Tool{
		kit.Read("listTree", "List the files and folders in a directory of a repository.", (*instance).listTree),
		kit.Read("getFile", "Read the content of a source file in a repository, or a range of its lines.", (*instance).getFile),
		kit.Read("getBlame", "Show who last changed each line of a file, and in which commit (git blame).", (*instance).getBlame),
		kit.Read("searchCode", "Search the source code of a repository for text (grep).", (*instance).searchCode),
	}
}

// atRef is embedded in the input of the tools that read a repository.
type atRef struct {
	inProject
	Ref string `json:"ref,omitempty" jsonschema:"branch, tag or commit; default: the default branch"`
}

func repositoryPath(path string) string { return strings.Trim(strings.TrimPrefix(path, "./"), "/") }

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
	convert := func(n *gl.TreeNode) treeEntry { return treeEntry{n.Path, n.Type} }
	return follow(ctx, in.Paging, convert, func(next gl.RequestOptionFunc) ([]*gl.TreeNode, *gl.Response, error) {
		return g.api.Repositories.ListTree(g.project(in.Project), options, gl.WithContext(ctx), next)
	})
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
	stored, _, err := g.api.RepositoryFiles.GetFile(g.project(in.Project), in.path(), &gl.GetFileOptions{Ref: new(cmp.Or(in.Ref, "HEAD"))}, gl.WithContext(ctx))
	if err != nil {
		return file{}, err
	}
	data, err := base64.StdEncoding.DecodeString(stored.Content)
	if err != nil {
		return file{}, fmt.Errorf("GitLab sent %s in a form other than base64: %w", in.path(), err)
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
	options := &gl.GetFileBlameOptions{Ref: new(cmp.Or(in.Ref, "HEAD"))}
	line := 1
	if in.ToLine > 0 { // GitLab takes a range only with both ends
		options.RangeStart, options.RangeEnd, line = new(int64(from)), new(int64(to)), from
	}
	blamed, _, err := g.api.RepositoryFiles.GetFileBlame(g.project(in.Project), in.path(), options, gl.WithContext(ctx))
	ranges := kit.Each(blamed, func(r *gl.FileBlameRange) blameRange {
		title, _, _ := strings.Cut(r.Commit.Message, "\n")
		before := min(max(from-line, 0), len(r.Lines))
		converted := blameRange{line + before, commitSummary{r.Commit.ID, title, r.Commit.AuthorName, stamp(r.Commit.AuthoredDate)}, r.Lines[before:]}
		line += len(r.Lines)
		return converted
	})
	return slices.DeleteFunc(ranges, func(r blameRange) bool { return len(r.Lines) == 0 }), err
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

type blobSearch struct {
	gl.ListOptions
	Scope  string `url:"scope"`
	Search string `url:"search"`
	Ref    string `url:"ref,omitempty"`
}

func (g *instance) searchCode(ctx context.Context, in codeQuery) ([]codeMatch, error) {
	convert := func(b *gl.Blob) codeMatch { return codeMatch{b.Path, b.Startline, b.Data} }
	return collect(ctx, in.Paging, convert, func(page gl.ListOptions) ([]*gl.Blob, *gl.Response, error) {
		// The library's method uses the undocumented path /-/search.
		request, err := g.api.NewRequest(http.MethodGet, "projects/"+gl.PathEscape(g.project(in.Project))+"/search",
			blobSearch{page, "blobs", in.Query, in.Ref}, []gl.RequestOptionFunc{gl.WithContext(ctx)})
		if err != nil {
			return nil, nil, err
		}
		var blobs []*gl.Blob
		response, err := g.api.Do(request, &blobs)
		return blobs, response, err
	})
}
