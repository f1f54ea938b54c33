// Package detect finds personal data and secrets in text. It knows nothing of tokens or keys.
//
// A category is one row of [Builtin]. A [Scanner] reads a text once, through a sieve that is derived from those rows,
// and calls a row's finders only where one of its values could be. Escapes of nested JSON and of URLs are decoded for
// the finders, but a [Span] always lies in the text as it was written.
package detect

// Builtin returns the table of categories. Of two that claim the same text, the earlier wins.
func Builtin() []Category {
	return []Category{
		apiKey:         {Name: "API_KEY", Secret: true, cues: keyCues()},
		SensitiveField: {Name: "SENSITIVE_FIELD", Secret: true, cues: fieldCues},
		Email:          {Name: "EMAIL", cues: []cue{{text: "@", inWord: true, find: (*Scanner).email}}},
		Person:         {Name: "PERSON", Readable: true},
		Username:       {Name: "USERNAME", Readable: true, Mode: Off},
		Address:        {Name: "ADDRESS", Readable: true},
		BirthDate:      {Name: "BIRTH_DATE", Readable: true},

		{Name: "IBAN", number: (*number).isPolishAccount, code: (*Scanner).iban},
		{Name: "CARD", number: (*number).isCard},
		{Name: "PESEL", number: (*number).isPESEL},
		{Name: "NIP", number: (*number).isNIP},
		{Name: "SSN", number: (*number).isSSN},
		nationalID: {Name: "NATIONAL_ID"},
		{Name: "PHONE", number: (*number).isPhone},
		{Name: "IP", Mode: Off, search: (*Scanner).ipAddresses},
	}
}

// A Kind is the index of a category: in [Builtin], and after those among the project's own.
type Kind int32

// A row needs a name here only if code other than its own finders refers to it.
const (
	apiKey Kind = iota
	SensitiveField
	Email
	Person
	Username
	Address
	BirthDate
	nationalID = iota + Kind(5) // after the five numbers that have categories of their own
)

// A Category is a kind of value, with the ways to find it. It needs one way, and may have several. Those
// of people have none in their row, as they share the readers of keys ([sense]) and of sentences ([phraseRule]).
type Category struct {
	Name   string
	Mode   Mode
	Secret bool // restored only where the rules allow it, and never logged, even as a token
	// Readable values are in clear inside a script, which can then sort and search them. They are masked as they leave.
	Readable bool

	// number validates a run of 7 to 26 digits, which may be in groups. The first row that accepts it gets it.
	number func(*number) bool
	// code is called at a word that begins with two letters and two digits.
	code finder
	// cues are texts at which a finder is called.
	cues []cue
	// search makes a pass of its own over all of the text, which costs far more than the ways above.
	search func(*Scanner)
	// asWritten gives search the text with its escapes and line ends undecoded.
	asWritten bool
}

// A Mode says what becomes of a category's values.
type Mode uint8

// The modes.
const (
	Tokenize Mode = iota
	Log           // count the value, and let it pass
	Off
)

// A finder looks at the place where its cue stands, s.text[start:end], and reports values with [Scanner.found]. It
// returns where the scanner goes on. If that is start, the place is also offered to the finders after it.
type finder func(s *Scanner, start, end int) int

// A cue is a text that begins, announces or lies within a value. It does not begin with a digit, "+" or "(".
type cue struct {
	text string
	find finder
	// then, if set, is the class of the bytes that always follow the text. It spares the finder most false starts.
	then class
	// inWord lets the cue stand directly after a letter or digit. Such a cue begins with punctuation.
	inWord bool
}
