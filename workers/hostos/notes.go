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

	"speedwave/workers/hostos/internal/textfile"
	"speedwave/workers/kit"
)

const (
	maxNoteMiB   = 8
	maxTitle     = 240 // bytes; a file's name may have 255
	noteSuffix   = ".md"
	excerptRunes = 500
)

func noteTools() []kit.Tool {
	return []kit.Tool{
		kit.Write("createNote", "Write a new personal note, as a Markdown file. Fails if the title is taken.", withNotes(notebook.create)),
		kit.Read("listNotes", "List the personal notes by title, or search their titles and text.", withNotes(notebook.list)),
		kit.Read("getNote", "Read a personal note.", withNotes(notebook.get)),
		kit.Write("updateNote", "Append to a personal note, replace its text or rename it.", withNotes(notebook.update)),
		kit.Delete("deleteNote", "Delete a personal note.", withNotes(notebook.remove)),
	}
}

// A notebook is a folder of Markdown files. A note's title is its path without
// the suffix. The root refuses a path or symbolic link that leads outside.
type notebook struct {
	root    *os.Root
	history textfile.History
}

func withNotes[In, Out any](method func(notebook, context.Context, In) (Out, error)) func(*host, context.Context, In) (Out, error) {
	return func(h *host, ctx context.Context, in In) (out Out, err error) {
		if err := h.noteTurn.Acquire(ctx, 1); err != nil {
			return out, err
		}
		defer h.noteTurn.Release(1)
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

// walk visits the notes in order. It returns the symbolic links that are no notes, without following them, and skips
// hidden files and folders, which belong to other programs.
func (n notebook) walk(visit func(name string)) (links []string, err error) {
	err = fs.WalkDir(n.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), ".") || entry.IsDir():
		case isNote(name):
			visit(name)
		case entry.Type() == fs.ModeSymlink:
			links = append(links, name)
		}
		return err
	})
	return links, err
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

// locate returns the file of a title, and whether it exists. Letter case does
// not count, as on the file systems that ignore it.
func (n notebook) locate(field, title string) (name string, exists bool, err error) {
	title = titleOf(strings.TrimSpace(title))
	if !fs.ValidPath(title) || len(title) > maxTitle || strings.Contains("/"+title, "/.") ||
		strings.ContainsFunc(title, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }) {
		return "", false, fmt.Errorf("%s: must be a name inside the notes folder, such as \"meetings/Q1 review\": at most %d bytes, with no backslash, and no part that is empty or starts with a dot", field, maxTitle)
	}
	name = title + noteSuffix
	if _, err := n.root.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return name, err == nil, err
	}
	_, err = n.walk(func(other string) {
		if !exists && strings.EqualFold(strings.TrimSpace(titleOf(other)), title) {
			name, exists = other, true
		}
	})
	return name, exists, err
}

func (n notebook) existing(title string) (string, error) {
	name, exists, err := n.locate("title", title)
	if err == nil && !exists {
		err = fmt.Errorf("title: no note is called %q; listNotes shows them", title)
	}
	return name, err
}

// A noteFile is a note as it was read.
type noteFile struct {
	name string // after any links
	data []byte
	text string
}

func (n notebook) read(name string) (f noteFile, err error) {
	if f.name, err = n.target(name); err == nil {
		f.data, err = textfile.Read(n.root, f.name, maxNoteMiB)
	}
	if f.text = textfile.Decode(f.data); err == nil && (!utf8.ValidString(f.text) || strings.ContainsRune(f.text, 0)) {
		err = textfile.ErrEncoding
	}
	if err != nil {
		return noteFile{}, fmt.Errorf("the note %q cannot be read: %w", titleOf(name), err)
	}
	return f, nil
}

func checkBody(text string) error {
	if len(text) > maxNoteMiB<<20 {
		return fmt.Errorf("body: a note holds at most %d MiB; split it", maxNoteMiB)
	}
	if strings.ContainsRune(text, 0) {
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
	name, exists, err := n.locate("title", in.Title)
	if exists {
		err = fmt.Errorf("title: the note %q exists; change it with updateNote, or choose another title", titleOf(name))
	}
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

func (n notebook) get(_ context.Context, in noteTitle) (note, error) {
	name, err := n.existing(in.Title)
	if err != nil {
		return note{}, err
	}
	f, err := n.read(name)
	if err != nil {
		return note{}, err
	}
	info, err := n.info(name)
	return note{info, f.text}, err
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
	search := strings.ToLower(strings.TrimSpace(in.Search))
	var matches []noteMatch
	links, err := n.walk(func(name string) {
		info, err := n.info(name)
		match := noteMatch{noteInfo: info}
		if err == nil && search != "" {
			var f noteFile
			f, err = n.read(name)
			match.Excerpt = excerpt(f.text, search)
		}
		if err != nil {
			match.Error = err.Error()
		}
		if err != nil || match.Excerpt != "" || strings.Contains(strings.ToLower(info.Title), search) {
			matches = append(matches, match)
		}
	})
	if err != nil {
		return nil, err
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
		if !strings.Contains(strings.ToLower(line), search) {
			continue
		}
		if line = strings.TrimSpace(line); utf8.RuneCountInString(line) > excerptRunes {
			return "(in a long line; getNote reads it)"
		}
		return line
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
	if err != nil {
		return noteInfo{}, err
	}
	target := name
	if in.NewTitle != "" {
		other, taken, err := n.locate("new_title", in.NewTitle)
		if taken && !n.same(name, other) {
			err = fmt.Errorf("new_title: the note %q exists; choose another title", titleOf(other))
		}
		if err != nil {
			return noteInfo{}, err
		}
		target = titleOf(strings.TrimSpace(in.NewTitle)) + noteSuffix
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
	f, err := n.read(name)
	if err != nil {
		return err
	}
	text := f.text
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
	if added, ok := strings.CutPrefix(text, string(f.data)); ok {
		return textfile.Append(ctx, n.root, f.name, []byte(added))
	}
	if !kit.Keeps(text, f.text) {
		if err := n.keep(ctx, name, f.data); err != nil {
			return err
		}
	}
	return textfile.Replace(ctx, n.root, f.name, f.data, []byte(text))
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
	if err != nil {
		return noteInfo{}, err
	}
	if stat.Mode().Type() != fs.ModeSymlink {
		data, err := textfile.Read(n.root, name, maxNoteMiB)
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
