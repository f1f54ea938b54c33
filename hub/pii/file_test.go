package pii

import (
	"errors"
	"strings"
	"testing"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	e := newEngine(t, Rules{})
	for content, value := range map[string]string{
		"": "",
		"\ufeff{\r\n \"password\": \"a\\\"b\"\r\n}":      `«SENSITIVE_FIELD a"b»`,
		"{\"password\":\"a\\\"b\"}\r\n\r\n[1]\n":         `«SENSITIVE_FIELD a"b»`,
		"log {\"password\":\"a\\\"b\"}\n":                `«SENSITIVE_FIELD a\"b»`,
		"Phone:\r\n780 6326\r\nLatin-2 \xbf\xf3\xb3\r\n": "«PHONE 780 6326»",
	} {
		masked, err := e.MaskFile(content, nil)
		if err != nil || !strings.Contains(marked(e, masked), value) {
			t.Errorf("%q is masked as %q (%v)", content, marked(e, masked), err)
		}
		if back, err := e.RevealFile(masked, nil); back != content || err != nil {
			t.Errorf("%q is revealed as %q (%v)", content, back, err)
		}
	}
	if got, err := e.MaskFile("\xff\xfek\x00@\x00", nil); got != "" || !errors.Is(err, errNotText) {
		t.Errorf("UTF-16 gives %q, %v", got, err)
	}
}
