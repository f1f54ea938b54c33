package kit

import (
	"bytes"
	"fmt"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// DecodeText converts a file to UTF-8 from the encoding that the argument "encoding" names. A byte order mark overrules
// the name.
func DecodeText(data []byte, name string) ([]byte, error) {
	encoding, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("encoding: unknown %q; use a name such as windows-1250, iso-8859-2 or utf-16le", name)
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(encoding.NewDecoder()), data)
	if err != nil || bytes.ContainsRune(decoded, '\ufffd') {
		return nil, fmt.Errorf("encoding: the file is not valid %s; try another encoding", name)
	}
	return decoded, nil
}
