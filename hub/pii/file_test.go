package pii

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	e := newEngine(t, Rules{})
	for content, value := range map[string]string{
		"": "",
		"\ufeff{\r\n \"password\": \"a\\\"b\"\r\n}": `«SENSITIVE_FIELD a"b»`,
		"{\"password\":\"a\\\"b\"}\r\n\r\n[1]\n":    `«SENSITIVE_FIELD a"b»`,
		"log {\"password\":\"a\\\"b\"}\n":           `«SENSITIVE_FIELD a\"b»`,
		"Phone:\r\n780 6326\r\n":                    "«PHONE 780 6326»",
		"{\"password\":\"a\\\"b\"}\r[1]\r":          `«SENSITIVE_FIELD a"b»`,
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
	const windows1250 = "konto\r\nhas\xb3o: letmein\r\n"
	if got, err := e.MaskFile(windows1250, nil); got != "" || err == nil || !strings.HasPrefix(err.Error(), "line 2 is not UTF-8") {
		t.Errorf("Windows-1250 gives %q, %v", got, err)
	}
	if got, err := e.RevealFile(windows1250, nil); got != windows1250 || err != nil {
		t.Errorf("Windows-1250 is revealed as %q, %v", got, err)
	}
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const kim, ann = "Kim,«PHONE 510070899»,510070891\n", "Ann,«PHONE 510070898»,510070892\n"
	const heading = "name,phone,balance\n"
	e := newEngine(t, Rules{})
	for _, table := range []string{
		heading + kim + ann,
		"\ufeff" + heading + kim + "\n  \n" + ann,
		"sep=,\n" + heading + kim + ",,\n" + ann,
		"Customers,,\nas of 2026,,\n\n" + heading + kim + ann,
		"Item,,Money\n" + heading + kim + ann,
		"name,phone,2026\n(text),(digits),(PLN)\n" + kim,
		",phone,balance\n0,«PHONE 510070899.0»,510070891.0\n",
		"name,\"Phone\n(work)\",balance\n" + kim,
		heading + "\"Kim\nof \"\"Acme\"\", Inc.\nWarsaw\",«PHONE 510070899»,510070891\n" + ann,
		heading + "5\" disk,«PHONE 510070899»,1\n3\" disk,«PHONE 510070898»,1\n",
		heading + "Kim,=\"«PHONE 510070899»\",1\nAnn,'«PHONE 510070898»,1\nLee,n/a,1\n" + kim,
		heading + "\"" + strings.Repeat("a long note, on\nmany lines ", 500) + "\",«PHONE 510070899»,510070891\n" + strings.Repeat("wide ", 500) + ann,
		heading + kim + "\nname,balance\nKim,510070891\n",
	} {
		for _, end := range []string{"\n", "\r\n", "\r", "\r\r\n"} {
			for _, delimiter := range []string{",", ";", "\t"} {
				expect(t, e, strings.NewReplacer("\n", end, ",", delimiter).Replace(table))
			}
		}
	}
}

func TestTheKindOfLineEndChangesNothing(t *testing.T) {
	e := newEngine(t, Rules{Patterns: []Pattern{{Name: "BADGE", Regex: `(?m)^x7$`}}})
	r := rand.New(rand.NewPCG(4, 4))
	for i := 0; i < samples && !t.Failed(); i++ {
		text := randomText(r) + "\nx7\n" + randomText(r)
		want := marked(e, e.MaskText(text, nil))
		for _, end := range []string{"\r", "\r\n"} {
			got := marked(e, e.MaskText(strings.ReplaceAll(text, "\n", end), nil))
			if strings.ReplaceAll(got, end, "\n") != want {
				t.Errorf("with %q:\n got %q\nwant %q", end, got, want)
			}
		}
	}
}

func TestUTF16ThatWasTakenForUTF8(t *testing.T) {
	e := newEngine(t, Rules{})
	wide := strings.Join(strings.Split("A=1\r\nDB_PASSWORD=tr0ub4dor\r\n"+mail, ""), "\x00")
	for _, text := range []string{"\xff\xfe" + wide + "\x00", "\xfe\xff\x00" + wide + "\x00\n"} {
		got := strings.ReplaceAll(marked(e, e.MaskText(text, nil)), "\x00", "")
		if !strings.Contains(got, "=«SENSITIVE_FIELD tr0ub4dor»\r\n«EMAIL "+mail+"»") {
			t.Errorf("got %q", got)
		}
		checkLaws(t, e, text)
	}
	expect(t, e, "HOME=/root\x00DB_PASSWORD=«SENSITIVE_FIELD tr0ub4dor»\x00TERM=xterm\x00")
}

func TestAKeywordHoweverItWasTyped(t *testing.T) {
	expect(t, newEngine(t, Rules{Keywords: []string{"Projekt Żuraw"}}), "«KEYWORD projekt\u00a0żuraw», «KEYWORD Projekt\rZ\u0307uraw»")
}

func TestRowsUnderARowOfHeadingsInJSON(t *testing.T) {
	e := newEngine(t, Rules{})
	doc := `{"values":[["login","password","phone"],["app","a\\q1",510070899],["root",null,"none"]]}`
	want := `{"values":[["login","password","phone"],["app","«SENSITIVE_FIELD a\q1»","«PHONE 510070899»"],["root",null,"none"]]}`
	if masked, err := e.MaskJSON([]byte(doc), nil); err != nil || marked(e, string(masked)) != want {
		t.Errorf("got %s (%v)", marked(e, string(masked)), err)
	}
	checkLaws(t, e, doc)
}
