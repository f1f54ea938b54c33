package yamlfile

import (
	"reflect"
	"strconv"
	"strings"
	"testing"
)

type example struct {
	AllowHosts []string           `yaml:"allow_hosts"`
	Port       int                `yaml:"port"`
	Parts      map[string]example `yaml:"parts"`
}

func decode(text string) (into example, err error) {
	document, err := Parse([]byte(text))
	if err == nil && document != nil {
		err = Decode(document.Content[0], "", &into)
	}
	return into, err
}

func TestWhatPeopleTypeIsTidied(t *testing.T) {
	want := example{AllowHosts: []string{"1.10"}, Port: 80}
	for _, text := range []string{"{allow_hosts: ['1.10'], port: 80}", "{Allow-Hosts: 1.10, PORT: ' 80'}", "{<<: [{Port: 80}], allow_hosts: [1.10]}\n---\n"} {
		if got, err := decode(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
}

func TestAnErrorStartsWithThePath(t *testing.T) {
	endless := "parts:\n  p0: &p0 {port: 1}\n"
	for i := range 30 {
		endless += strings.NewReplacer("P", "p"+strconv.Itoa(i), "Q", "p"+strconv.Itoa(i+1)).
			Replace("  Q: &Q {parts: {a: *P, b: *P}}\n")
	}
	for text, want := range map[string]string{
		"parts: {a: {port: 1.5}}":         "parts.a.port: must be a whole number (line 1)",
		"parts: {a: {prot: 1}}":           "parts.a.prot: is not a known field (line 1); the fields here are allow_hosts, parts, port",
		"port: 1\nPort: 2":                "port: is given twice (lines 1 and 2)",
		"allow_hosts: [a, ~]":             "allow_hosts[1]: has no value",
		"allow_hosts: !a b":               "allow_hosts: starts with !",
		"parts: {a: &a {<<: *a}}":         "it holds too many values",
		"parts: {a: &a {parts: {b: *a}}}": "it holds too many values",
		endless:                           "it holds too many values",
	} {
		if _, err := decode(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.60q: got %.200v, want %s", text, err, want)
		}
	}
}
