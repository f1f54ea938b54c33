package detect

import "strings"

// A KeyShape is enough of a key's format to make one up.
type KeyShape struct {
	Alphabet string
	Shortest int
}

// KeyShapes yields each prefix of the key formats.
func KeyShapes(yield func(prefix string, shape KeyShape) bool) {
	for _, format := range keyFormats {
		shape := KeyShape{"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", format.shortest}
		if format.body == hexDigit {
			shape.Alphabet = "0123456789abcdef"
		} else if format.body&lower == 0 {
			shape.Alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
		}
		for prefix := range strings.FieldsSeq(format.prefixes) {
			if !yield(prefix, shape) {
				return
			}
		}
	}
}
