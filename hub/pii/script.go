package pii

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding/charmap"

	"speedwave/hub/pii/internal/detect"
)

const emailCategory = "EMAIL"

// A Script is the boundary around one run of a script. It is safe for concurrent use.
//
// A script must give the answer that clear data would give, and yet pass nothing on to the model. So what enters keeps
// its names, postal addresses and birth dates, which are noted and masked in all that leaves. Other values become
// tokens with a handle, and an e-mail address keeps its domain. Handles are sealed when they leave.
type Script struct {
	current func() *Engine
	// Admit, if set, paces EnterJSON.
	Admit Admit

	mu      sync.Mutex
	engine  *Engine
	handles handles
	domains map[string]bool // whether each may be shown
	// picksTokens is set for a script that takes tokens out of text. For it, that of an address stands for the whole.
	picksTokens bool

	met       map[readable]bool // true for those of results, false for those of the source alone
	unindexed []readable        // not yet in names
	inSource  bool              // the source is being read
	source    string
	sought    []soughtName
	// spelled are the numbers in the source that only their place in a result can show to be values. The script has
	// them in clear there too, or its literal would not equal them.
	spelled map[string]bool
	// damaged are the look-alikes of tokens in the source, and quoted those in results, where they are mere text.
	damaged []string
	quoted  map[string]bool
	names   detect.Known
	// echoes knows the values that were restored. A worker may quote one without the words that identified it.
	echoes masker
}

// A readable is a value that a script has in clear.
type readable struct {
	value string
	kind  detect.Kind
}

// NewScript returns the boundary of a script that has met nothing yet. current gives the rules of each moment.
func NewScript(current func() *Engine) *Script {
	return &Script{
		current: current, met: map[readable]bool{}, quoted: map[string]bool{}, domains: map[string]bool{},
		handles: newHandles(), names: detect.Known{Strict: true}, echoes: masker{remembers: true},
	}
}

// lock returns a masker under the rules of this moment. The caller unlocks s.mu.
func (s *Script) lock(to audience, tally *Tally) *masker {
	s.mu.Lock()
	if engine := s.current(); engine != s.engine {
		if s.engine != nil {
			s.index()
			s.names.Renumber(s.engine.rules.categories, engine.rules.categories)
			s.echoes.known.Renumber(s.engine.rules.categories, engine.rules.categories)
		}
		s.engine, s.echoes.Engine = engine, engine
		clear(s.domains)
	}
	m := &masker{Engine: s.engine, audience: to, script: s, tally: tally}
	if to == forScript {
		m.known, m.remembers = s.echoes.known, s.echoes.known != nil
		return m
	}
	s.index()
	m.known = &s.names
	return m
}

func (s *Script) index() {
	for _, r := range s.unindexed {
		s.names.Add(r.value, r.kind)
		for _, part := range append(strings.Fields(r.value), r.value) {
			if utf8.RuneCountInString(part) < len(part) {
				decoded, _ := charmap.ISO8859_1.NewDecoder().String(part)
				s.names.Add(decoded, r.kind) // as atob spells it, with a character for each byte
			}
		}
	}
	s.unindexed = nil
}

// Size returns about how many bytes the script's names and tokens take, with the index that is made of them.
func (s *Script) Size() int {
	const perHandle, perName = 200, 600
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.handles.bytes + perHandle*len(s.handles.entries) + perName*len(s.met)
}

// EnterJSON returns a worker's result as the script sees it.
func (s *Script) EnterJSON(doc []byte, tally *Tally) ([]byte, error) {
	m := s.lock(forScript, tally)
	defer s.mu.Unlock()
	s.lookForSought(inPlace(doc))
	s.noteQuoted(inPlace(doc))
	m.admit = s.Admit
	return m.boundedJSON(doc, "")
}

// EnterText is EnterJSON for text, which may have been in the script before.
func (s *Script) EnterText(text string, tally *Tally) string {
	return s.maskText(forScript, text, tally)
}

// LeaveJSON returns what the script has made as the model sees it.
func (s *Script) LeaveJSON(doc []byte, tally *Tally) ([]byte, error) {
	return s.leaveJSON(forModel, doc, tally)
}

// LeaveText is LeaveJSON for text.
func (s *Script) LeaveText(text string, tally *Tally) string {
	return s.maskText(forModel, text, tally)
}

// AuditJSON is LeaveJSON for the log: see [Engine.AuditText].
func (s *Script) AuditJSON(doc []byte) ([]byte, error) { return s.leaveJSON(forLog, doc, nil) }

// AuditText is AuditJSON for text.
func (s *Script) AuditText(text string) string { return s.maskText(forLog, text, nil) }

func (s *Script) leaveJSON(to audience, doc []byte, tally *Tally) ([]byte, error) {
	m := s.lock(to, tally)
	defer s.mu.Unlock()
	return m.boundedJSON(s.sealJSON(doc), "")
}

func (s *Script) maskText(to audience, text string, tally *Tally) string {
	m := s.lock(to, tally)
	defer s.mu.Unlock()
	return m.boundedText(s.seal(text))
}

// Seal returns a call's arguments with sealed tokens in place of the script's own. From then on, their values are
// masked in all that enters.
func (s *Script) Seal(arguments []byte) []byte {
	s.lock(forScript, nil)
	defer s.mu.Unlock()
	arguments = s.sealJSON(arguments)
	s.echoes.observe(inPlace(arguments))
	return arguments
}

// Restore replaces the tokens in sealed arguments with their values. It fails with ErrSecret for the token of a secret
// unless secrets is true, with ErrWithheld, and with ErrDamaged for what is left of a token, unless a result held that.
func (s *Script) Restore(arguments []byte, secrets bool, tally *Tally) ([]byte, error) {
	return s.current().NewStream(Target{JSON: true, Secrets: secrets}, tally).all(arguments, s.unquoted)
}

func (s *Script) noteQuoted(result string) {
	for _, remnant := range s.engine.rules.remnants(nil, result) {
		s.quoted[remnant] = true
	}
}

// unquoted removes the remnants that a result held as they are.
func (s *Script) unquoted(remnants []string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(remnants, func(remnant string) bool { return s.quoted[remnant] })
}

func (s *Script) sealJSON(doc []byte) []byte {
	if sealed := s.seal(inPlace(doc)); sealed != inPlace(doc) {
		return []byte(sealed)
	}
	return doc
}

// seal replaces the handles in a text. The token of an e-mail address takes in the domain that follows it.
func (s *Script) seal(text string) string {
	if len(s.handles.entries) == 0 {
		return text
	}
	text = rewriteBase64(text, s.seal)
	var out []byte
	done := 0
	for t, ok := nextToken(text, 0); ok; t, ok = nextToken(text, t.end) {
		held, isOurs := s.handles.open(t)
		if !isOurs {
			continue
		}
		if s.picksTokens && held.category == emailCategory && strings.HasPrefix(text[t.end:], "@") {
			held.value, _, _ = strings.Cut(held.value, "@")
		}
		domain := domainAfter(t, held, text[t.end:])
		if held.value += domain; t.urlEncoded { // restoring encodes the value again
			held.value = strings.Replace(held.value, "%40", "@", 1)
		}
		// Only the payload changes, so a token that was encoded or has lost a bracket stays so.
		whole := s.engine.keys.appendToken(nil, held)
		out = append(append(out, text[done:t.payloadAt]...), whole[len("["+held.category+mark):len(whole)-len("]")]...)
		out, done = append(out, text[t.payloadAt+len(t.payload):t.end]...), t.end+len(domain)
	}
	if done == 0 {
		return text
	}
	return string(append(out, text[done:]...))
}

// atSigns are the spellings of "@" at which an address is divided.
var atSigns = [...]string{"@", "%40"}

// domainAfter returns the "@" and the domain that follow the token of an address, unless its value has its own.
func domainAfter(t token, held sealed, rest string) string {
	if held.category != emailCategory || !t.opened || !t.closed || t.urlEncoded && strings.HasPrefix(rest, "@") {
		return ""
	}
	for _, at := range atSigns {
		if after, found := strings.CutPrefix(rest, at); found && !strings.Contains(held.value, at) {
			if domain := detect.DomainAt(after); domain != "" {
				return at + domain
			}
		}
	}
	return ""
}

// appendHandle appends a value as a script sees it.
func (s *Script) appendHandle(dst []byte, held sealed) []byte {
	for _, at := range atSigns {
		local, domain, found := strings.Cut(held.value, at)
		if found && held.category == emailCategory && s.mayShow(domain) {
			if !s.picksTokens || at != "@" {
				held.value = local
			}
			return append(append(s.handles.appendToken(dst, held), at...), domain...)
		}
	}
	return s.handles.appendToken(dst, held)
}

// mayShow reports whether a domain can be joined to its token again, and holds no keyword or other value.
func (s *Script) mayShow(domain string) bool {
	shown, known := s.domains[domain]
	if !known {
		shown = domain != "" && detect.DomainAt(domain) == domain && s.engine.MaskText(domain, nil) == domain
		s.domains[strings.Clone(domain)] = shown
	}
	return shown
}

// meaning returns what a sealed token stands for inside the script.
func (s *Script) meaning(held sealed) string {
	k, known := s.engine.rules.kindOf(held.category)
	if known && held.flags&flagSecret == 0 && (s.engine.rules.categories[k].Readable || s.spelled[held.value]) {
		s.meet(held.value, k)
		return held.value
	}
	if _, hidden := s.engine.rules.hides(held); known && !hidden && held.flags == 0 {
		return held.value // as it is in the results
	}
	return string(s.appendHandle(nil, held))
}

// meet notes a value that the script has in clear. The index of their words is built only when something leaves.
func (s *Script) meet(value string, k detect.Kind) {
	r := readable{value, k}
	inResults, known := s.met[r]
	if inResults || known && s.inSource {
		return
	}
	r.value = strings.Clone(value)
	if s.met[r] = !s.inSource; !known {
		s.unindexed = append(s.unindexed, r)
	}
}

// inPlace returns bytes as a string without a copy. Nothing that outlives the call may refer to it.
func inPlace(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
