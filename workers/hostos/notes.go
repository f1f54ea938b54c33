package hostos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"speedwave/hub/text"
	"speedwave/workers/hostos/internal/textfile"
	"speedwave/workers/kit"
)

const (
	maxNoteMiB   = 8
	maxTitle     = 240 // bytes; a file's name may have 255
	noteSuffix   = ".md"
	excerptRunes = 500
)

// A notebook is a folder of Markdown files. A note's title is its path without
// the suffix. The root refuses a path or symbolic link that leads outside.
type notebook struct {
	root    *os.Root
	history textfile.History
}

// withNotes makes a tool of a method. Edits take turns, so that parallel changes of a note do not lose one another.
// That bounds their memory too, so they read outside the budget: waiting for it in their turn would stall the others.
func withNotes[In, Out any](
	method func(notebook, context.Context, In) (Out, error), edits bool,
) func(*host, context.Context, In) (Out, error) {
	return func(h *host, ctx context.Context, in In) (out Out, err error) {
		if edits {
			h.noteTurn.Lock()
			defer h.noteTurn.Unlock()
		}
		root, err := textfile.OpenDir(h.notesDir)
		if err != nil {
			return out, err
		}
		defer root.Close()
		return method(notebook{root, h.history}, ctx, in)
	}
}

type noteTitle struct {
	Title string `json:"title" jsonschema:"also the file's name; a slash makes a folder"`
}

type noteInfo struct {
	Title    string `json:"title"`
	Modified string `json:"modified"`
}

func isNote(name string) bool { return strings.EqualFold(path.Ext(name), noteSuffix) }

func titleOf(name string) string {
	if isNote(name) {
		return name[:len(name)-len(noteSuffix)]
	}
	return name
}

// walk returns the notes in order, and the symbolic links that are no notes, without following them. It skips hidden
// files and folders, which belong to other programs.
func (n notebook) walk() (notes, links []string, err error) {
	err = fs.WalkDir(n.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), ".") || entry.IsDir():
		case isNote(name):
			notes = append(notes, name)
		case entry.Type() == fs.ModeSymlink:
			links = append(links, name)
		}
		return err
	})
	return notes, links, err
}

var errOutside = errors.New("it is a link that leads out of the notes folder; move its target there, or make the notes folder itself the link")

// target returns the file that a name stands for, after any symbolic links.
func (n notebook) target(name string) (string, error) {
	dir, errDir := filepath.EvalSymlinks(n.root.Name())
	file, errFile := filepath.EvalSymlinks(filepath.Join(n.root.Name(), name))
	if err := cmp.Or(errDir, errFile); err != nil {
		return "", err
	}
	if inside, err := filepath.Rel(dir, file); err == nil && filepath.IsLocal(inside) {
		return inside, nil
	}
	return "", errOutside
}

// locate returns the file that a title names, and the existing notes that it comes closest to.
func (n notebook) locate(field, title string) (name string, near []string, err error) {
	title = titleOf(strings.TrimSpace(title))
	if !fs.ValidPath(title) || len(title) > maxTitle || strings.Contains("/"+title, "/.") ||
		strings.ContainsFunc(title, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }) {
		return "", nil, fmt.Errorf("%s: must be a name inside the notes folder, such as \"meetings/Q1 review\": at most %d bytes, with no backslash, and no part that is empty or starts with a dot", field, maxTitle)
	}
	name = title + noteSuffix
	if _, err := n.root.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return name, []string{name}, err
	}
	notes, _, err := n.walk()
	return name, kit.Closest(notes, title, titleOf), err
}

func (n notebook) existing(title string) (string, error) {
	_, near, err := n.locate("title", title)
	switch {
	case err != nil:
		return "", err
	case len(near) == 0:
		return "", fmt.Errorf("title: no note is called %q; listNotes shows them", title)
	case len(near) > 1:
		return "", fmt.Errorf("title: %q could mean any of %q; give one exactly", title, kit.Each(near, titleOf))
	}
	return near[0], nil
}

// vacant returns the file for a new title, which no note but own may have. Other accents make another word.
func (n notebook) vacant(field, title, own string) (string, error) {
	name, near, err := n.locate(field, title)
	for _, other := range near {
		if err == nil && kit.Caseless(other) == kit.Caseless(name) && !n.same(own, other) {
			err = fmt.Errorf("%s: the note %q exists; use updateNote on it, or another title", field, titleOf(other))
		}
	}
	return name, err
}

// read returns the file behind any links, its bytes and its text.
func (n notebook) read(ctx context.Context, name string) (file string, data []byte, body string, err error) {
	if file, err = n.target(name); err == nil {
		data, err = textfile.Read(ctx, n.root.FS(), file, maxNoteMiB)
	}
	if body = text.UnixLines(string(text.Decode(data))); !utf8.ValidString(body) || strings.ContainsRune(body, 0) {
		err = errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	if err != nil {
		return "", nil, "", fmt.Errorf("the note %q cannot be read: %w", titleOf(name), err)
	}
	return file, data, body, nil
}

func checkBody(text string) error {
	if len(text) > maxNoteMiB<<20 {
		return fmt.Errorf("body: a note holds at most %d MiB; split it", maxNoteMiB)
	} else if strings.ContainsRune(text, 0) {
		return errors.New("body: a note cannot hold the character U+0000; remove it")
	}
	return nil
}

func (n notebook) info(name string) (noteInfo, error) {
	info := noteInfo{Title: titleOf(name)}
	file, err := n.target(name)
	if err != nil {
		return info, err
	}
	stat, err := n.root.Stat(file)
	if err == nil {
		info.Modified = stat.ModTime().Format(time.RFC3339)
	}
	return info, err
}

type newNote struct {
	noteTitle
	Body string `json:"body" jsonschema:"Markdown"`
}

func (n notebook) create(ctx context.Context, in newNote) (noteInfo, error) {
	name, err := n.vacant("title", in.Title, "")
	if err = cmp.Or(err, checkBody(in.Body)); err == nil {
		err = textfile.Create(ctx, n.root, name, []byte(in.Body))
	}
	if err != nil {
		return noteInfo{}, err
	}
	return n.info(name)
}

type note struct {
	noteInfo
	Body string `json:"body"`
}

func (n notebook) get(ctx context.Context, in noteTitle) (note, error) {
	name, err := n.existing(in.Title)
	if err != nil {
		return note{}, err
	}
	_, _, body, errRead := n.read(ctx, name)
	info, err := n.info(name)
	return note{info, body}, cmp.Or(errRead, err)
}

type noteQuery struct {
	Search string `json:"search,omitempty" jsonschema:"text in the title or body"`
	kit.Paging
}

type noteMatch struct {
	noteInfo
	Excerpt string `json:"excerpt,omitempty" jsonschema:"the first line that matches"`
	Error   string `json:"error,omitempty" jsonschema:"why the note could not be searched"`
}

func (n notebook) list(ctx context.Context, in noteQuery) ([]noteMatch, error) {
	search := text.Fold(strings.TrimSpace(in.Search))
	notes, links, err := n.walk()
	if err != nil {
		return nil, err
	}
	var matches []noteMatch
	for _, name := range notes {
		info, err := n.info(name)
		match := noteMatch{noteInfo: info}
		if err == nil && search != "" {
			var body string
			_, _, body, err = n.read(ctx, name)
			match.Excerpt = excerpt(body, search)
		}
		if _, busy := errors.AsType[*kit.Error](err); busy || ctx.Err() != nil {
			return nil, cmp.Or(ctx.Err(), err)
		} else if err != nil {
			match.Error = err.Error()
		}
		if err != nil || match.Excerpt != "" || strings.Contains(text.Fold(info.Title), search) {
			matches = append(matches, match)
		}
	}
	// The notes behind a link that stays inside are listed under their own folder.
	for _, link := range links {
		stat, errStat := os.Stat(filepath.Join(n.root.Name(), link))
		if _, err := n.target(link); err != nil && (errStat != nil || stat.IsDir()) {
			matches = append(matches, noteMatch{noteInfo: noteInfo{Title: link + "/"}, Error: "no notes in this folder are listed: " + err.Error()})
		}
	}
	if slices.ContainsFunc(matches, func(m noteMatch) bool { return m.Error != "" }) {
		kit.Notice(ctx, "some notes or folders could not be read; they are listed with their error")
	}
	return kit.Cut(in.Paging, matches)
}

// excerpt returns the first line that matches, whole or not at all: masking would miss half an e-mail address.
func excerpt(body, search string) string {
	for line := range strings.Lines(body) {
		if found := strings.Contains(text.Fold(line), search); found && utf8.RuneCountInString(line) > excerptRunes {
			return "(in a long line; getNote reads it)"
		} else if found {
			return strings.Clone(strings.TrimSpace(line)) // or it would keep the whole note in memory
		}
	}
	return ""
}

type noteChange struct {
	noteTitle
	Body     *string `json:"body,omitempty" jsonschema:"replaces the text; the former one is kept in the worker's history folder"`
	Append   string  `json:"append,omitempty" jsonschema:"is added at the end, on a new line"`
	NewTitle string  `json:"new_title,omitempty"`
}

func (n notebook) update(ctx context.Context, in noteChange) (noteInfo, error) {
	if in == (noteChange{noteTitle: in.noteTitle}) {
		return noteInfo{}, errors.New("there is nothing to change: pass body, append or new_title")
	}
	name, err := n.existing(in.Title)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return noteInfo{}, err
	}
	target := name
	if in.NewTitle != "" {
		if target, err = n.vacant("new_title", in.NewTitle, name); err != nil {
			return noteInfo{}, err
		}
		if to, err := n.root.Readlink(name); err == nil && !path.IsAbs(to) && path.Dir(target) != path.Dir(name) {
			return noteInfo{}, fmt.Errorf("new_title: the note is a link to %q, which would break in another folder; keep its folder", titleOf(to))
		}
	}
	if in.Body != nil || in.Append != "" {
		if err := n.rewrite(ctx, name, in); err != nil {
			return noteInfo{}, err
		}
	}
	if target != name {
		if err := errors.Join(n.root.MkdirAll(path.Dir(target), 0o700), n.root.Rename(name, target)); err != nil {
			return noteInfo{}, err
		}
	}
	return n.info(target)
}

func (n notebook) same(a, b string) bool {
	first, errFirst := n.root.Lstat(a)
	second, errSecond := n.root.Lstat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// rewrite appends in place where it can, and keeps any text that it takes away.
func (n notebook) rewrite(ctx context.Context, name string, in noteChange) error {
	file, data, former, err := n.read(context.Background(), name)
	if err != nil {
		return err
	}
	text := former
	if in.Body != nil {
		text = *in.Body
	}
	if in.Append != "" && text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	text += in.Append
	if err := checkBody(text); err != nil {
		return err
	}
	if added, ok := strings.CutPrefix(text, string(data)); ok {
		return textfile.Append(ctx, n.root, file, []byte(added))
	}
	if !kit.Keeps(text, former) {
		if err := n.keep(ctx, name, data); err != nil {
			return err
		}
	}
	return textfile.Replace(ctx, n.root, file, data, []byte(text))
}

func (n notebook) keep(ctx context.Context, name string, data []byte) error {
	return n.history.Keep(ctx, path.Join("notes", titleOf(name)), noteSuffix, data)
}

// remove deletes a link without its target.
func (n notebook) remove(ctx context.Context, in noteTitle) (noteInfo, error) {
	name, err := n.existing(in.Title)
	if err != nil {
		return noteInfo{}, err
	}
	stat, err := n.root.Lstat(name)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return noteInfo{}, err
	}
	if stat.Mode().Type() != fs.ModeSymlink {
		data, err := textfile.Read(context.Background(), n.root.FS(), name, maxNoteMiB)
		if err == nil {
			err = n.keep(ctx, name, data)
		}
		if err == nil {
			err = textfile.Unchanged(n.root, name, data)
		}
		if err != nil {
			return noteInfo{}, fmt.Errorf("the note %q was not deleted: %w", titleOf(name), err)
		}
	}
	return noteInfo{titleOf(name), stat.ModTime().Format(time.RFC3339)}, n.root.Remove(name)
}
