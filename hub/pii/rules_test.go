package pii

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func parseRules(t *testing.T, text string) Rules {
	t.Helper()
	var rules Rules
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&rules); err != nil {
		t.Fatal(err)
	}
	return rules
}

func TestRulesAsPeopleTypeThem(t *testing.T) {
	rules := parseRules(t, `
categories:
  Phone: OFF
  card: " log "
  api-key: Tokenise
patterns:
  - {name: employee id, regex: 'EMP-\d{6}'}
  - {name: LOGIN, regex: 'CORP\\(?P<value>[a-z]+)'}
  - {name: ROOM, regex: 'room \d+', mode: log}
keywords: [Falcon, "Żółty  Ptak", C++]
allow: [" Help@example.com", "@example.org", "*@example.net", EMP-000000]
secret_workers: [Vault]
`)
	expect(t, newEngine(t, rules),
		"+48 510 070 899, 4111111111111111, room 7",
		`«EMPLOYEE_ID EMP-123456», EMP-000000, CORP\«LOGIN tom», ?q=«EMPLOYEE_ID EMP-654321»`,
		"«KEYWORD FALCON»'s «KEYWORD falcon»_db, «KEYWORD żółty\nptak», «KEYWORD c++»17, but not falconry, gyrfalcon or falconę",
		`a\n«KEYWORD Falcon» ?q=«KEYWORD %C5%BB%C3%B3%C5%82ty%20Ptak»`,
		"help@example.com, kim@EXAMPLE.org, kim@example.net, «EMAIL kim@example.com», «EMAIL kim@notexample.org»",
	)
	if !rules.MayReceiveSecrets("vault") || rules.MayReceiveSecrets("gitlab") || (Rules{}).MayReceiveSecrets("vault") {
		t.Error("secrets go to the wrong workers")
	}
}

func TestAValueThatPassesShieldsNoOther(t *testing.T) {
	e := newEngine(t, Rules{Categories: map[string]string{"sensitive_field": "log"}})
	expect(t, e, `password: "for «EMAIL kim@example.com» only"`)
}

func TestFaultsInRulesNameTheirField(t *testing.T) {
	for text, want := range map[string]string{
		`categories: {emails: log}`:                     "pii.categories.emails: there is no such category; use one of API_KEY,",
		`categories: {email: mask}`:                     `pii.categories.email: "mask" is not a mode`,
		`categories: {email: }`:                         `pii.categories.email: "" is not a mode`,
		`categories: {email: log, EMAIL: off}`:          "pii.categories.email: the category is also listed as EMAIL",
		`patterns: [{regex: a}]`:                        "pii.patterns[0].name:",
		`patterns: [{name: "a:b", regex: a}]`:           "pii.patterns[0].name:",
		`patterns: [{name: email, regex: a}]`:           "pii.patterns[0].name: there is already",
		`patterns: [{name: A, regex: a}, {name: B}]`:    "pii.patterns[1].regex: the expression is missing",
		`patterns: [{name: A, regex: "(?=a)"}]`:         "pii.patterns[0].regex: error parsing",
		`patterns: [{name: A, regex: a, mode: always}]`: "pii.patterns[0].mode:",
		`keywords: [a, " "]`:                            "pii.keywords[1]: the entry is empty",
	} {
		if err := parseRules(t, text).Validate(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", text, err, want)
		}
	}
}
