package hostos

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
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
type notebook struct{ root *os.Root }

func withNotes[In, Out any](method func(notebook, In) (Out, error)) func(*host, context.Context, In) (Out, error) {
	return func(h *host, _ context.Context, in In) (out Out, err error) {
		h.noteEdits.Lock()
		defer h.noteEdits.Unlock()
		if err := os.MkdirAll(h.notesDir, 0o700); err != nil {
			return out, err
		}
		root, err := os.OpenRoot(h.notesDir)
		if err != nil {
			return out, err
		}
		defer root.Close()
		return method(notebook{root}, in)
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

// walk visits the notes in order. Hidden files and folders belong to other programs.
func (n notebook) walk(visit func(name string)) error {
	return fs.WalkDir(n.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case !strings.HasPrefix(entry.Name(), ".") && !entry.IsDir() && isNote(name):
			visit(name)
		}
		return err
	})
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
	err = n.walk(func(other string) {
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

func (n notebook) read(name string) (string, error) {
	data, err := textfile.Read(n.root, name, maxNoteMiB)
	text := textfile.Decode(data)
	if err == nil && (!utf8.ValidString(text) || strings.ContainsRune(text, 0)) {
		err = textfile.ErrEncoding
	}
	if err != nil {
		return "", fmt.Errorf("the note %q cannot be read: %w", titleOf(name), err)
	}
	return text, nil
}

func (n notebook) write(name, text string) error {
	if len(text) > maxNoteMiB<<20 {
		return fmt.Errorf("body: a note holds at most %d MiB; split it", maxNoteMiB)
	}
	if strings.ContainsRune(text, 0) {
		return errors.New("body: a note cannot hold the character U+0000; remove it")
	}
	return textfile.Write(n.root, name, []byte(text))
}

func (n notebook) info(name string) (noteInfo, error) {
	stat, err := n.root.Lstat(name)
	if err != nil {
		return noteInfo{Title: titleOf(name)}, err
	}
	return noteInfo{titleOf(name), stat.ModTime().Format(time.RFC3339)}, nil
}

type newNote struct {
	noteTitle
	Body string `json:"body" jsonschema:"Markdown"`
}

func (n notebook) create(in newNote) (noteInfo, error) {
	name, exists, err := n.locate("title", in.Title)
	if exists {
		err = fmt.Errorf("title: the note %q exists; change it with updateNote, or choose another title", titleOf(name))
	}
	if err == nil {
		err = n.write(name, in.Body)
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

func (n notebook) get(in noteTitle) (note, error) {
	name, err := n.existing(in.Title)
	if err != nil {
		return note{}, err
	}
	body, err := n.read(name)
	if err != nil {
		return note{}, err
	}
	info, err := n.info(name)
	return note{info, body}, err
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

func (n notebook) list(in noteQuery) ([]noteMatch, error) {
	search := strings.ToLower(strings.TrimSpace(in.Search))
	var matches []noteMatch
	err := n.walk(func(name string) {
		info, err := n.info(name)
		match := noteMatch{noteInfo: info}
		if err == nil && search != "" {
			var body string
			body, err = n.read(name)
			match.Excerpt = excerpt(body, search)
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
	return kit.Cut(in.Paging, matches)
}

// excerpt never cuts a line: the hub would not recognise half an address.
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
	Body     *string `json:"body,omitempty" jsonschema:"replaces the text"`
	Append   string  `json:"append,omitempty" jsonschema:"is added at the end, on a new line"`
	NewTitle string  `json:"new_title,omitempty"`
}

func (n notebook) update(in noteChange) (noteInfo, error) {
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
	}
	if in.Body != nil || in.Append != "" {
		if err := n.rewrite(name, in); err != nil {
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

// rewrite reads the note even to replace it, so that it overwrites nothing that could not be seen.
func (n notebook) rewrite(name string, in noteChange) error {
	text, err := n.read(name)
	if err != nil {
		return err
	}
	if in.Body != nil {
		text = *in.Body
	}
	if in.Append != "" && text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return n.write(name, text+in.Append)
}

func (n notebook) remove(in noteTitle) (noteInfo, error) {
	name, err := n.existing(in.Title)
	if err != nil {
		return noteInfo{}, err
	}
	info, err := n.info(name)
	if err != nil {
		return noteInfo{}, err
	}
	return info, n.root.Remove(name)
}
