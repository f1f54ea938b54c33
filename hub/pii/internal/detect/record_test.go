package detect_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"speedwave/hub/pii"
)

// The people here are in no list, so only their place can tell.

var replies = []string{
	`{"id":1,"author":{"name":"«PERSON Ysolde Varnhagel»","birth_date":"«BIRTH_DATE 1984-03-17»"},"project":{"name":"Orvane Quillix"}}`,
	`{"watchers":[{"id":4,"name":"«PERSON Brannoch»"},{"id":5,"name":"«PERSON Teodrin van der Vexel»"}],"labels":[{"name":"Zorblat"}]}`,
	`{"name":"«PERSON Ysolde Thistle»","links":{"self":"/u/{id}"},"bio":"smiles :} a lot","login":"yt"}`,
	`[{"name":"Zorblat","color":"red"},{"login":"yt"}]`,
	`{"assignees":{"nodes":[{"name":"«PERSON Brannoch»"}]},"reviewers":["«PERSON Ysolde»","«PERSON Q. Quillfeder»"]}`,
	`{"CreatedBy":{"Name":{"value":"«PERSON Brannoch»"}},"Birthdate__c":"«BIRTH_DATE 17/03/84»","MailingStreet":"«ADDRESS Vexel Row»"}`,
	`{"properties":{"firstname":{"value":"«PERSON Ysolde»"},"lastname":{"value":"«PERSON Table»"},"zip":{"value":"«ADDRESS SW1A 1AA»"}}}`,
	`{"name":{"given":["«PERSON Ysolde»"],"family":"«PERSON Varnhagel»"},"address":[{"line":["«ADDRESS Vexel Row»"],"city":"Leeds"}]}`,
	`{"custom_fields":[{"name":"Data urodzenia","value":"«BIRTH_DATE 17 marca 1984»"},{"name":"Release date","value":"2 maja 2026"}]}`,
	`{"fields":[{"value":"«NATIONAL_ID ZS 1234567»","label":"Numer paszportu"},{"label":"Colour","value":"Zorblat"}]}`,
	`{"items":[{"field":"assignee","from":"bq","fromString":"«PERSON Brannoch»","toString":"«PERSON Ysolde»"},{"field":"status","toString":"Zorblat"}]}`,
	`{"changes":{"owner":{"from":"«PERSON Brannoch»","to":"«PERSON Ysolde»"},"state":{"from":"Zorblat","to":"In Progress"}}}`,
	`{"shipping":{"name":"«PERSON Ysolde Varnhagel»","address":{"line1":"«ADDRESS 4 Vexel Row»","line2":"«ADDRESS Flat 2b»","postal_code":"«ADDRESS 00-950»"}}}`,
	`{"imię":"«PERSON Żywisław»","NAZWISKO_KLIENTA":"«PERSON Grzmotek-Wężyk»","adresZamieszkania":"«ADDRESS Zorbla 4/2, Żnin»","nr_dowodu":"«NATIONAL_ID ABA300000»"}`,
	`{"imi\u0119":"«PERSON Ysolde»","Date of birth:":"«BIRTH_DATE 3/17/84»","Surname *":"«PERSON Varnhagel»","driver's license":"«NATIONAL_ID V1234567»"}`,
	`{"Born (dd/mm)":"«BIRTH_DATE 17/03»","address":"«ADDRESS rue Zorblat»","payer":"«PERSON Van Vexel, Ysolde»"}`,
	`[{"author":{"name":"«PERSON Li Wu»"}},{"owner":"«PERSON Young Park»","person":"«PERSON An Do»","lead":"Data Platform"}]`,
	`{"type":"user","name":"«PERSON Brannoch»"}`,
	`{"author_name":"«PERSON 山田 太郎»","committerName":"«PERSON ysolde varnhagel»","user_name":"«PERSON O'Quillfeder, Brannoch»"}`,
	`{"drivers_license_number":"«NATIONAL_ID VARNH803174Y99AB»","nationalInsuranceNo":"«NATIONAL_ID QQ 12 34 56 C»"}`,
}

// bare returns a text without the marks of [expect].
func bare(marked string) string { return markedPattern.ReplaceAllString(marked, "$1") }

func TestPeopleInRepliesAreFoundByTheirPlace(t *testing.T) {
	e := newEngine(t, pii.Rules{})
	for _, reply := range replies {
		expect(t, e, reply)
		masked, err := e.MaskJSON([]byte(bare(reply)), nil)
		if want := e.MaskText(bare(reply), nil); err != nil || string(masked) != want {
			t.Errorf("as JSON: %s, %v\nas text: %s", masked, err, want)
		}
	}
}

func TestAReplyIsMaskedAlikeHoweverItIsShown(t *testing.T) {
	e, r := newEngine(t, pii.Rules{}), rand.New(rand.NewPCG(1, 1))
	quoted := func(s string) string {
		quoted, _ := json.Marshal(s)
		return `{"text":` + string(quoted) + "}"
	}
	numbered := func(s string) string {
		var out strings.Builder
		for i, line := range strings.Split(s, "\n") {
			fmt.Fprintf(&out, "%6d\t%s\n", i+1, line)
		}
		return out.String()
	}
	forms := []func(string) string{
		quoted, numbered,
		func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		func(s string) string { return "it's [done}, 12:30 <b> \"\n" + s },
	}
	for range 300 {
		text := replies[r.IntN(len(replies))]
		if r.IntN(2) == 0 {
			text = strings.NewReplacer(`":`, `": `, `,"`, ",\n  \"", `{"`, "{\n  \"").Replace(text)
		}
		if r.IntN(2) == 0 {
			text = strings.TrimRight(text, "]}") // cut off
		}
		for _, i := range r.Perm(len(forms))[:r.IntN(3)] {
			text = forms[i](text)
		}
		expect(t, e, text, quoted(text))
	}
}

func TestPeopleInOtherFormats(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"users:\n- id: 1\n  name: «PERSON Ysolde Thistle»\n- name: '«PERSON Brannoch»'\nproject:\n  name: Orvane Quillix\n",
		"- name: «PERSON Ysolde Thistle» # on leave\n  login: yt\n- name: Zorblat Cache\n  image: redis\n",
		"reviewers:\n  - «PERSON Ysolde Thistle»\n  - \"«PERSON Brannoch»\"\nsteps:\n  - Zorblat Cache\n",
		"first_name: «PERSON Ysolde»\ndob: «BIRTH_DATE 1984-03-17»\naddress: |\n  «ADDRESS 4 Vexel Row»\n",
		`<issue><author id="3" name="«PERSON Brannoch»"/><status name="Zorblat"/></issue>`,
		"<p:Customer>\n <p:Name>«PERSON Ysolde»</p:Name>\n <DateOfBirth><![CDATA[«BIRTH_DATE March 17th, 1984»]]></DateOfBirth>\n</p:Customer>",
		`<custom_field name="Opiekun"><value>«PERSON Brannoch»</value></custom_field>`,
		"level=info user=«PERSON Ysolde Thistle» action=login passport_no=«NATIONAL_ID 533380006»",
		"/signup?first_name=«PERSON %C5%BBywis%C5%82aw»&full_name=«PERSON Ysolde+Varnhagel»&plan=Zorblat",
		"**Assigned to:** «PERSON Ysolde Thistle» (QA), «PERSON Brannoch Quillfeder»\n- Date of birth: «BIRTH_DATE 17.III.1984» (42)",
		"Imię i nazwisko: «PERSON Żywisław Grzmotek»\nDowód osobisty: «NATIONAL_ID ABA 300000», wydany w Żninie",
		`u := User{Name: "«PERSON Brannoch»"}; p = {'last_name' => '«PERSON Varnhagel»'}`,
		"FN;CHARSET=UTF-8:«PERSON Ysolde Thistle»\nN:«PERSON Thistle»;«PERSON Ysolde»;;;\nADR;TYPE=home:;;«ADDRESS 4 Vexel Row;Leeds»;;\nBDAY:«BIRTH_DATE --0317»",
		"ATTENDEE;CN=«PERSON Ysolde Thistle»;RSVP=TRUE:mailto:«EMAIL y@example.com»",
		`To: "«PERSON Thistle, Ysolde»" <«EMAIL y@example.com»>, «PERSON Teodrin van Vexel» <«EMAIL t@example.com»>`,
		"Ask «PERSON Brannoch Quillfeder» <«EMAIL b@example.com»>.\n * @author «PERSON Ysolde Thistle»",
		"Signed-off-by: «PERSON Ysolde Thistle» <«EMAIL y@example.com»>",
		"^4be91c0 main.go («PERSON Ysolde Thistle» 2026-01-02 10:02:11 +0100 1) return nil",
		"4be91c0 - «PERSON Ysolde Varnhagel», 2 days ago : Fix Zorblat Cache",
		"    12\t«PERSON Ysolde Varnhagel»\n«PERSON Brannoch Quillfeder» (3):\n      Fix the cache",
		`{"dob":{"day":"«BIRTH_DATE 17»","year":"«BIRTH_DATE 1984»"},"due":{"year":"2026"}}`,
	)
}

func TestLookAlikesOfPeopleStay(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"author: string\nowner: Pubkey,\nuser: AuthUser;\nfirstName: String\nlast_name = Column(String)\nuser = getUser()",
		"street: Optional[str] = None\naddress: Address\nbirth_date: date\npassport_number: CharField(max_length=12345)",
		`{"name":"Bug","owner":"Platform Team","author":"Redmine Admin","assignee":"Unassigned","user":"jsmith","lead":"N/A"}`,
		`{"author":"The Kubernetes Authors","customer":"Zorblat Ltd","creator":"GitLab Bot","group_by":"Zorblat"}`,
		`{"first_name":"First name","last_name":"Nazwisko","street":"Street address","dob":"YYYY-MM-DD","birthday":"Date of birth"}`,
		`{"address":"127.0.0.1","addr":"0xDEADBEEF 4","bind_address":"Port 80 on 10.0.0.1","zip":"a.zip","passport":"0.7.0"}`,
		"address: A string or integer, for IPv4 hosts.\n Birth: 2026-01-02 10:02:11",
		"Co-Authored-By: Claude Opus <noreply@example.com>\nauthor: Claude Code\n"+`{"user":{"name":"Claude"}}`,
		"if not users:\n    raise ZorblatError\nmember: Any\nclient = 'HELO zorblat'\nlocal_addr=(None, 8080)",
		"address: must be quoted according to the rules of RFC 5322\nuser_agent_name = 'Zorblat'",
		"subject=CN=Zorblat Root CA\n4be91c0 Merge Pull Request\nfirst_name: {{ name }}",
	)
}

func TestADocumentInBase64LeavesThePlacesAroundItKnown(t *testing.T) {
	inner := base64.StdEncoding.EncodeToString([]byte(`{"note":"a document inside another one","id":7}`))
	masked, err := newEngine(t, pii.Rules{}).MaskJSON([]byte(`{"file":"`+inner+`","author":{"name":"Brannoch"}}`), nil)
	if err != nil || strings.Contains(string(masked), "Brannoch") {
		t.Errorf("got %s, %v", masked, err)
	}
}

func TestUsernamesAreMaskedOnRequest(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{Categories: map[string]string{"username": "tokenize"}}),
		`{"assignee":{"name":"«USERNAME y.varn7»"},"login":"«USERNAME YVarn»","owner":"me","project":{"name":"zorblat"}}`,
		"username: «USERNAME yvarn»\nuser: string\nauthor = user",
	)
}

func FuzzRecords(f *testing.F) {
	for _, reply := range replies {
		f.Add(bare(reply))
	}
	f.Add("a:\n - b: <c d='e'>f</c>\nN:A;B\n4be91c0 (Aa Bb 2026-01-02\n\"Aa\" <a@b.co>")
	dir := f.TempDir()
	if err := pii.CreateKeys(dir); err != nil {
		f.Fatal(err)
	}
	e, err := pii.Load(dir, pii.Rules{})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		masked := e.MaskText(text, nil)
		if json.Valid([]byte(text)) && !json.Valid([]byte(masked)) {
			t.Errorf("%s is no longer JSON: %s", text, masked)
		}
		if again := e.MaskText(masked, nil); again != masked {
			t.Errorf("%q is masked as\n%q, and then as\n%q", text, masked, again)
		}
	})
}
