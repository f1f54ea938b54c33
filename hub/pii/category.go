package pii

// A kind is the index of a category. Of two that claim the same text, the lower wins.
type kind int

const (
	kindAPIKey kind = iota
	kindSensitiveField
	kindEmail
	kindIBAN
	kindCard
	kindPESEL
	kindNIP
	kindSSN
	kindPhone
	kindIP
	kindKeyword
)

type mode uint8

const (
	modeTokenize mode = iota
	modeLog
	modeOff
)

type category struct {
	name   string
	mode   mode
	secret bool // restored only where the rules allow it, and never logged, even as a token
}

var builtinCategories = [...]category{
	kindAPIKey:         {name: "API_KEY", secret: true},
	kindSensitiveField: {name: "SENSITIVE_FIELD", secret: true},
	kindEmail:          {name: "EMAIL"},
	kindIBAN:           {name: "IBAN"},
	kindCard:           {name: "CARD"},
	kindPESEL:          {name: "PESEL"},
	kindNIP:            {name: "NIP"},
	kindSSN:            {name: "SSN"},
	kindPhone:          {name: "PHONE"},
	kindIP:             {name: "IP", mode: modeOff},
	kindKeyword:        {name: "KEYWORD"},
}
