// Piieval measures what the tokenization engine finds and what it mistakes.
//
//	go run ./scripts/piieval [-v] PATH...
//
// A .jsonl file has one labelled text a line, with offsets in characters:
//
//	{"text": "…", "spans": [{"start": 0, "end": 15, "type": "EMAIL"}]}
//
// A value is found if three quarters of its digits are masked, or of its letters and
// digits if it is no number. A text's "kind" and a span's "where", if given, are also
// scored by themselves. A token that overlaps no label is a false alarm. Any other
// path is a source tree, read without its tests, in which every token counts as one.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"speedwave/hub/pii"
	"speedwave/hub/text"
)

// categories maps the label types of public data sets to the categories that are scored.
var categories = map[string]string{
	"EMAIL": "EMAIL", "EMAIL_ADDRESS": "EMAIL", "PHONE": "PHONE", "PHONE_NUMBER": "PHONE",
	"CARD": "CARD", "CREDIT_CARD": "CARD", "PAYMENT_CARD": "CARD", "IBAN": "IBAN", "IBAN_CODE": "IBAN",
	"SSN": "SSN", "US_SSN": "SSN", "PESEL": "PESEL", "NIP": "NIP", "SECRET": "SECRET", "PERSON": "PERSON",
	"ADDRESS": "ADDRESS", "STREET_ADDRESS": "ADDRESS", "BIRTH_DATE": "BIRTH_DATE", "DOB": "BIRTH_DATE",
	"NATIONAL_ID": "NATIONAL_ID", "DOWOD": "NATIONAL_ID", "PASSPORT": "NATIONAL_ID",
	"US_DRIVER_LICENSE": "NATIONAL_ID", "DRIVING_LICENSE": "NATIONAL_ID",
}

// lettered are the categories whose letters tell as much as their digits.
var lettered = []string{"EMAIL", "PERSON", "ADDRESS", "BIRTH_DATE", "SECRET"}

// tokenPattern takes in the quotes around a token, which are not in the text if it stands for a JSON number.
var tokenPattern = regexp.MustCompile(`(?:\\*")?(` + pii.TokenPattern(`(\w+)`) + `)(?:\\*")?`)

// A span is a stretch of a text, counted in characters.
type span struct {
	Start, End int
	Type       string
	Where      string // the kind of place that a label stands in, which gets a score of its own
}

type record struct {
	Text  string
	Kind  string // gets a score of its own
	Spans []span
}

// A score is the result for one path.
type score struct {
	engine          *pii.Engine
	details         io.Writer
	bytes           int
	found, labelled map[string]int
	alarms          map[string]int
}

func main() {
	verbose := flag.Bool("v", false, "list every miss and false alarm")
	flag.Parse()
	if flag.NArg() == 0 {
		fmt.Fprintln(os.Stderr, "usage: piieval [-v] FILE.jsonl|SOURCE-TREE...")
		os.Exit(2)
	}
	if err := run(os.Stdout, flag.Args(), *verbose); err != nil {
		fmt.Fprintln(os.Stderr, "piieval:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, paths []string, verbose bool) error {
	dir, err := os.MkdirTemp("", "piieval")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := pii.CreateKeys(dir); err != nil {
		return err
	}
	// A line in place of withheld bytes would shift the values after it.
	engine, err := pii.Load(dir, pii.Rules{Unscanned: []string{"image", "pdf", "audio", "other"}})
	if err != nil {
		return err
	}
	for _, path := range paths {
		s := score{engine: engine, details: io.Discard}
		s.found, s.labelled, s.alarms = map[string]int{}, map[string]int{}, map[string]int{}
		if verbose {
			s.details = out
		}
		read := s.readTree
		if strings.EqualFold(filepath.Ext(path), ".jsonl") {
			read = s.readLabelled
		}
		if err := read(path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		s.print(out, path)
	}
	return nil
}

func (s *score) readLabelled(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text.Decode(data)))
	for n := 1; ; n++ {
		var r record
		err := decoder.Decode(&r)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = s.add(r)
		}
		if err != nil {
			return fmt.Errorf("record %d: %w", n, err)
		}
	}
}

func (s *score) readTree(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "testdata" || entry.Name() == ".git"):
			return fs.SkipDir
		case !entry.Type().IsRegular() || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		data, err := os.ReadFile(path)
		if err != nil || !utf8.Valid(data) {
			return err
		}
		return s.add(record{Text: string(data)})
	})
}

func (s *score) add(r record) error {
	masked := s.maskedSpans(r.Text)
	s.bytes += len(r.Text)
	text := []rune(r.Text)
	show := func(what string, at span) {
		fmt.Fprintf(s.details, "  %s %s: %q\n", what, at.Type,
			string(text[max(0, at.Start-40):at.Start])+"«"+string(text[at.Start:min(at.End, at.Start+80)])+"»"+string(text[at.End:min(len(text), at.End+20)]))
	}
	for _, label := range r.Spans {
		if label.Start < 0 || label.Start > label.End || label.End > len(text) {
			return fmt.Errorf("the span %d to %d is not within the text", label.Start, label.End)
		}
		category := categories[strings.ToUpper(label.Type)]
		if category == "" {
			continue
		}
		telling, hidden := 0, 0
		for i := label.Start; i < label.End; i++ {
			if unicode.IsDigit(text[i]) || unicode.IsLetter(text[i]) && slices.Contains(lettered, category) {
				telling++
				if overlaps(masked, span{Start: i, End: i + 1}) {
					hidden++
				}
			}
		}
		found := 4*hidden >= 3*telling
		for part := range map[string]bool{"": true, r.Kind: true, label.Where: true} {
			row := strings.TrimSpace(category + " " + part)
			s.labelled[row]++
			if found {
				s.found[row]++
			}
		}
		if !found {
			show("missed", label)
		}
	}
	for _, token := range masked {
		if !overlaps(r.Spans, token) {
			s.alarms[token.Type]++
			show("false alarm", token)
		}
	}
	return nil
}

// maskedSpans masks text, and finds what each token stands for by restoring it.
func (s *score) maskedSpans(text string) (spans []span) {
	masked, reveal := s.engine.MaskText(text, nil), s.engine.NewStream(pii.Target{Secrets: true}, nil).End
	at, done := 0, 0 // in the characters of text, and in the bytes of masked
	for _, m := range tokenPattern.FindAllStringSubmatchIndex(masked, -1) {
		token, restored := masked[m[2]:m[3]], reveal(masked[m[0]:m[1]])
		at += utf8.RuneCountInString(masked[done:m[0]])
		if value := reveal(token); value != token { // else the text had something shaped like a token
			start := at + strings.Index(restored, value)
			end := start + utf8.RuneCountInString(value)
			spans = append(spans, span{Start: start, End: end, Type: masked[m[4]:m[5]]})
		}
		at, done = at+utf8.RuneCountInString(restored), m[1]
	}
	return spans
}

func overlaps(spans []span, s span) bool {
	return slices.ContainsFunc(spans, func(other span) bool { return other.Start < s.End && s.Start < other.End })
}

func (s *score) print(out io.Writer, path string) {
	megabytes := float64(s.bytes) / 1e6
	fmt.Fprintf(out, "%s: %.2f MB\n", path, megabytes)
	for _, category := range slices.Sorted(maps.Keys(s.labelled)) {
		fmt.Fprintf(out, "  %-6s found %d of %d\n", category, s.found[category], s.labelled[category])
	}
	total := 0
	for _, category := range slices.Sorted(maps.Keys(s.alarms)) {
		fmt.Fprintf(out, "  %-6s false alarms %d\n", category, s.alarms[category])
		total += s.alarms[category]
	}
	fmt.Fprintf(out, "  false alarms in all: %d (%.1f per MB)\n", total, float64(total)/max(megabytes, 1e-6))
}
