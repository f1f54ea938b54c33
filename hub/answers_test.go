package hub_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"speedwave/hub/control"
	"speedwave/hub/internal/hubtest"
	"speedwave/hub/pii"
	"speedwave/hub/text"
)

var (
	people  = []string{"Ysolde Varnhagel", "Brannoch Quillfeder", "Zofia Żelichowska", "Tadhg O'Farrelly", "Ysolde Okonkwo-Brandt"}
	domains = []string{"globex.example", "Initech.example", "mail.umbra.example"}
	// personal matches the start of each word of the people, and the other values of their tickets, in folded text.
	personal = regexp.MustCompile(`ysol|varn|bran|quil|zofi|zeli|tadh|farr|okon|client\d|198\d-0|kasztan|510 070`)
)

// withTickets starts a hub whose worker lists tickets of the people, and returns what reveals its tokens.
func withTickets(t *testing.T) (*hubtest.Project, hubtest.Session, func(string) string) {
	var rows []string
	for n := range 12 {
		name, email := people[n%len(people)], fmt.Sprintf("%s%d@%s", []string{"client", "Client"}[n%2], n%5, domains[n%3])
		rows = append(rows, fmt.Sprintf(`{"id":%d,"assignee":{"name":%q,"birth_date":"198%d-0%d-17","street":"ul. Kasztanowa %d"},`+
			`"email":%q,"phone":"+48 510 070 89%d","note":"Asked %s to send an email to %s today"}`, n, name, n%4, 1+n%9, 1+n%3, email, n%3, name, email))
	}
	p := hubtest.Start(t)
	p.Worker.Add(&mcp.Tool{Name: "tickets", InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "[" + strings.Join(rows, ",") + "]"}}}, nil
		})
	_, err := p.Client.Refresh(t.Context(), "crm")
	hubtest.Must(t, err)
	engine, err := pii.Load(p.Options.KeyDir, pii.Rules{})
	hubtest.Must(t, err)
	return p, p.Connect(hubtest.Route{}, nil), func(masked string) string { return engine.NewStream(pii.Target{}, nil).End(masked) }
}

const tickets = "const rows = await crm.tickets(); "

// randomScript chains ordinary methods over the tickets.
func randomScript(r *rand.Rand) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	name := func() string {
		return "r.assignee.name" + pick("", "", ".toLowerCase()", ".toUpperCase()", ".trim()", ".normalize('NFD')") +
			pick("", "", ".split(' ')[0]", ".split(' ').at(-1)", ".slice(0, 12)", ".substring(0, 5)", ".padEnd(30)", ".replace(' ', '_')",
				".replaceAll(' ', '')", ".split(' ').reverse().join(', ')", ".concat('!')")
	}
	ordered := func() string {
		return pick(name(), name(), "r.email.split('@')[1]", "r.email.slice(r.email.indexOf('@') + 1).toLowerCase()",
			"r.assignee.birth_date", "r.assignee.street")
	}
	key := func() string {
		return pick(ordered(), ordered(), "r.email", "r.email.toLowerCase()", "r.email.toUpperCase()", "r.phone")
	}
	script := tickets + "const out = rows"
	for range r.IntN(3) {
		script += pick(
			".filter((r) => "+pick(
				"r.assignee.name.startsWith('Y')", "r.assignee.name.length > 17", "/ch/i.test(r.assignee.name)", "r.assignee.birth_date < '1982'",
				"r.email.endsWith('@globex.example')", "/@initech\\./i.test(r.note)", "r.note.includes(r.email)", "r.note.includes(rows[1].assignee.name)",
				"r.email === 'client0@globex.example'", "r.email.toLowerCase() !== 'client3@globex.example'", "r.phone === '+48 510 070 891'",
				"!r.note.toUpperCase().includes('TOKEN')", "!/EMAIL/.test(r.note)",
				"r.note.toLowerCase().includes('token')", "!/token/i.test(r.note)", "r.note.toLowerCase().includes(r.email.toLowerCase())")+")",
			".map((r) => [r, "+ordered()+"]).sort((a, b) => "+pick("a[1].localeCompare(b[1])", "a[1] < b[1] ? -1 : a[1] > b[1] ? 1 : 0")+").map(([r]) => r)",
			".filter(((key) => (a, i, all) => all.findIndex((b) => key(b) === key(a)) === i)((r) => "+key()+"))",
			".slice(1).reverse()")
	}
	script += pick(
		".map((r) => "+key()+")",
		".map((r) => `#${r.id} ${"+key()+"}`).join('\\n')",
		".map((r) => ({id: r.id, x: "+key()+", note: r.note}))",
		".map((r) => "+name()+").join('"+pick(";", " | ", "\\t")+"')",
		".map((r) => encodeURIComponent("+name()+"))",
		".reduce((all, r) => ({...all, ["+key()+"]: r.id}), {})",
		".map(((key) => (a) => rows.filter((b) => key(b) === key(a)).length)((r) => "+key()+"))")
	return script + "; " + pick("return out", "return out", "return JSON.stringify(out)", "console.log(out); return 1",
		"throw new Error(`no ${JSON.stringify(Object.values([out].flat()).length)} for ${rows[2].assignee.name}`)")
}

func TestMaskingChangesNoAnswerAndLetsNoNameOut(t *testing.T) {
	t.Parallel()
	p, masked, reveal := withTickets(t)
	open, unmasked, _ := withTickets(t)
	open.Configure(func(c *control.HubConfig) {
		c.PII.Categories = map[string]string{"person": "off", "address": "off", "birth_date": "off", "email": "off", "phone": "off"}
	})
	r := rand.New(rand.NewPCG(14, 1))
	for i := 0; i < 400 && !t.Failed(); i++ {
		script := randomScript(r)
		got, want := masked.Run(script), unmasked.Run(script)
		if shown := got.Text + got.Aside; reveal(shown) != want.Text+want.Aside {
			t.Errorf("%s\n got %s\nwant %s", script, reveal(shown), want.Text+want.Aside)
		} else if leak := personal.FindString(text.Fold(anyToken.ReplaceAllString(shown, " "))); leak != "" {
			t.Errorf("%s\nshows %q in %s", script, leak, shown)
		}
	}
	_, log := p.Audit("calls")
	hubtest.Equal(t, personal.FindString(text.Fold(anyToken.ReplaceAllString(log, " "))), "")
}

var anyToken = regexp.MustCompile(pii.TokenPattern(`\w+`))

func TestATokenInALiteralStandsForItsValue(t *testing.T) {
	t.Parallel()
	p, s, _ := withTickets(t)
	name, email := s.Run(tickets+"return rows[3].assignee.name").Text, s.Run(tickets+"return rows[0].email").Text
	for test, want := range map[string]string{
		"r.assignee.name === '" + name + "'":                                   "2",
		"`${r.assignee.name}!` === `" + name + "!`":                            "2",
		"r.note.includes('" + strings.Trim(name, "[]") + "')":                  "2",
		"/" + regexp.QuoteMeta(name) + "/.test(r.note)":                        "2",
		"new RegExp('" + name + "', 'i').test(r.note.toUpperCase())":           "2",
		"({'" + name + "': true} as Record<string, boolean>)[r.assignee.name]": "2",
		`/client0@globex\.example/.test(r.note)`:                               "1",
		`new RegExp('client0@globex\\.example').test(r.note)`:                  "1",
		`/\+48 510 070 891/.test(r.phone)`:                                     "4",
		"r.email === '" + email + "'":                                          "1",
		"r.email.split('@')[1] === '" + email + "'.split('@')[1]":              "4",
	} {
		got := s.Run(tickets + "return rows.filter((r) => " + test + ").length")
		hubtest.Equal(t, test+" "+got.Text+got.Aside, test+" "+want)
	}
	hubtest.Equal(t, s.Run(`await crm.saveNote({text: 'For `+name+`, `+email+`'}); return '`+name+`'.toUpperCase()[0]`).Text, "T")
	hubtest.Equal(t, p.Worker.Received(), []string{`save_note {"text":"For Tadhg O'Farrelly, client0@globex.example"}`})
}

func TestAnAddressesTokenThatIsPickedOutOfTextStandsForAllOfIt(t *testing.T) {
	t.Parallel()
	_, s, reveal := withTickets(t)
	for script, want := range map[string]string{
		`return rows[0].note.match(/\[EMAIL:.*\]/)[0]`:                               "client0@globex.example",
		`return /\[\w+:TOKEN_[\w-]+\]/.exec(rows[0].email)[0] + " " + rows[0].email`: "client0@globex.example client0@globex.example",
		`return rows[0].note.match(/(\[EMAIL:.*\])@(\S+)/).slice(1).join(" at ")`:    "client0 at globex.example",
		`return rows[0].email.split("@")[0]`:                                         "client0",
	} {
		hubtest.Equal(t, strings.ToLower(reveal(s.Run(tickets+script).Text)), want)
	}
}

func TestANumberInTheSourceEqualsTheSameInAResultAndCountsAsAGuess(t *testing.T) {
	p, s := start(t)
	hubtest.Equal(t, s.Run(`const {pesel} = await crm.echo({pesel: 440514 * 1e5 + 1359});
		return [pesel === 44051401359, [44051401359].includes(pesel), 44051401359 - 1 > 0]`).Text, "[true,true,true]")
	_, log := p.Audit("calls")
	hubtest.Contains(t, log, `"masks":1`)

	// Nothing in the source says that this is a phone number.
	hubtest.Equal(t, s.Run(`const wanted = ["601234567"];
		const row = await crm.echo(JSON.parse('{"pho' + 'ne": "601' + '234567"}'));
		return [wanted.includes(row["pho" + "ne"]), Object.values(row)[0].length > 0 && Object.values(row)[0]]`).Text[:20], `[true,"[PHONE:TOKEN_`)

	var many []string
	for n := range 120 {
		many = append(many, fmt.Sprintf("kim%d@example.com", n))
	}
	hubtest.Contains(t, s.Run(`await crm.saveNote({text: "`+strings.Join(many, " ")+`"}); return 1`).Aside, "first 100", "other 20")
	hubtest.Equal(t, p.Worker.Received(), []string{`save_note {"text":"` + strings.Join(many, " ") + `"}`})
}

func TestAnInflectedNameGetsANoticeWithTheNearest(t *testing.T) {
	t.Parallel()
	_, s, reveal := withTickets(t)
	token := s.Run(tickets + "return rows[0].assignee.name.split(' ')[1] + 'a'").Text
	got := s.Run(tickets + "return rows.filter((r) => r.assignee.name.includes('" + token + "')).length")
	hubtest.Equal(t, got.Text, "0")
	hubtest.Contains(t, reveal(got.Aside), "The name Varnhagela occurs in none", "that do: Varnhagel, Ysolde Varnhagel")
	hubtest.Lacks(t, got.Aside, "Varnhagel")
}

func TestASearchThatCannotSeeIntoTokensIsTold(t *testing.T) {
	t.Parallel()
	_, s, _ := withTickets(t)
	for test, blind := range map[string]bool{
		"r.phone.startsWith('+48')": true, `/\d{3}/.test(r.phone)`: true, "r.email.includes('client')": true, "r.note.includes('0@')": true,
		`r.note.match(/\w+@\w+/)`: true, "r.email.startsWith('c')": true, `r.phone.replace(/\D/g, '')`: true, "r.phone.slice(-3)": true,
		"r.note.includes('client3')": true, "r.note.includes('anna.nowak')": true, "r.email.slice(0, 5)": true,
		`(r.phone + " 77").match(/\d+/g)`: true, `(r.phone + " 77").match(/\d+/)`: false,
		"r.phone.slice(0, 80)": false, "r.email.replace(/.*@/, '')": false, "r.note.includes('config.yaml')": false,
		"r.email.includes('globex')": false, "r.email.endsWith('none.example')": false, "r.note.includes('@none.example')": false,
		"r.note.includes('invoice')": false, "r.note.includes('2026')": false, "r.phone.includes(':TOKEN_')": false,
	} {
		got := s.Run(tickets + "return rows.filter((r) => " + test + ").length")
		hubtest.Equal(t, fmt.Sprint(test, strings.Contains(got.Aside, "cannot see into tokens")), fmt.Sprint(test, blind))
	}
}

func TestAChangedTokenReachesAWorkerAsItsValueOrNotAtAll(t *testing.T) {
	t.Parallel()
	p, s, _ := withTickets(t)
	for code, want := range map[string]string{
		"m.toLowerCase()": "client1@initech.example", "m.toUpperCase()": "CLIENT1@INITECH.EXAMPLE", "m.split('@')[0] + '@other.example'": "Client1@other.example",
		"'?to=' + encodeURIComponent(m)": "?to=Client1%40Initech.example", "btoa('to: ' + m)": "dG86IENsaWVudDFASW5pdGVjaC5leGFtcGxl",
		"m.slice(0, 20)": "", "m.slice(0, 9)": "", "[...m].map((c) => c.toLowerCase()).join('')": "",
	} {
		before := len(p.Worker.Received())
		got := s.Run(tickets + "const m = rows[1].email; await crm.saveNote({text: " + code + "})")
		if want == "" {
			hubtest.Contains(t, got.Error.Message, "damaged")
			hubtest.Equal(t, len(p.Worker.Received()), before)
		} else {
			hubtest.Equal(t, p.Worker.Received()[before:], []string{`save_note {"text":"` + want + `"}`})
		}
	}
}

func TestADamagedTokenThatIsOnlyComparedGetsANotice(t *testing.T) {
	t.Parallel()
	_, s, _ := withTickets(t)
	name := s.Run(tickets + "return rows[0].assignee.name").Text
	for literal, damaged := range map[string]bool{
		"[PERSON:TOKEN_123456789012]": true, name[:len(name)-5] + "]": true, strings.ToLower(name): true,
		name: false, "[PERSON:TOKEN_": false, "line[START:TOKEN_END]": false,
	} {
		got := s.Run(tickets + "return rows.filter((r) => r.assignee.name === '" + literal + "').length")
		hubtest.Equal(t, fmt.Sprint(literal, strings.Contains(got.Aside, "damaged")), fmt.Sprint(literal, damaged))
	}
}

// serving starts a hub whose worker has a tool, read, that returns the JSON.
func serving(t *testing.T, result string) (*hubtest.Project, hubtest.Session) {
	p := hubtest.Start(t)
	p.Worker.Add(&mcp.Tool{Name: "read", InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: result}}}, nil
		})
	_, err := p.Client.Refresh(t.Context(), "crm")
	hubtest.Must(t, err)
	return p, p.Connect(hubtest.Route{}, nil)
}

func TestALookalikeThatAResultHeldCanBeWrittenBack(t *testing.T) {
	t.Parallel()
	const quote = "As in [EMAIL:TOKEN_…], [card:token_abc] or [PHONE:TOKEN_123456789012]"
	file := base64.StdEncoding.EncodeToString([]byte("The manual shows [IBAN:TOKEN_xyz]."))
	p, s := serving(t, `{"text":"`+quote+`","file":"`+file+`"}`)
	got := s.Run(`const r = await crm.read(); await crm.saveNote({text: r.text}); await crm.saveNote({text: r.file});
		return r.text.includes("[card:token_abc]")`)
	hubtest.Equal(t, got.Text+got.Aside, "true")
	for _, code := range []string{`await crm.read(); await crm.saveNote({text: "[PHONE:TOKEN_123456789013]"})`, `await crm.saveNote({text: "` + quote + `"})`} {
		hubtest.Contains(t, s.Run(code).Error.Message, "damaged")
	}
	hubtest.Equal(t, p.Worker.Received(), []string{`save_note {"text":"` + quote + `"}`, `save_note {"text":"` + file + `"}`})
}

func TestANameStaysMaskedAsAtobSpellsIt(t *testing.T) {
	t.Parallel()
	file := base64.StdEncoding.EncodeToString([]byte("name,email\nŁucja Zielińska,a@globex.example\nJózef Żelichowski,b@globex.example\n"))
	_, s := serving(t, `{"content":"`+file+`"}`)
	got := s.Run(`const names = atob((await crm.read()).content).trim().split("\n").slice(1).map((line) => line.split(",")[0]);
		return [...names, ...names.flatMap((name) => name.split(" "))].join(";")`)
	hubtest.Equal(t, anyToken.ReplaceAllString(got.Text, "_"), "_;_;_;_;_;_")
}

func TestAnAddressInAURLLeavesAsOneToken(t *testing.T) {
	t.Parallel()
	_, s, reveal := withTickets(t)
	got := s.Run(tickets + "return '?to=' + encodeURIComponent(rows[0].email)").Text
	hubtest.Lacks(t, got, "globex")
	hubtest.Equal(t, reveal(got), "?to=client0%40globex.example")
}

func TestAnAnswerThatFitsInClearIsNotCutForItsTokens(t *testing.T) {
	_, s := start(t)
	got := s.Run(`return Array.from({length: 1400}, (_, n) => "customer" + n + "@" + "northwind.example").join(" ")`)
	hubtest.Equal(t, len(mailToken.FindAllString(got.Text, -1)), 1400)
	hubtest.Equal(t, got.Aside, "")
}
