package detect_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"speedwave/hub/pii"
)

// A format writes rows, the first of which is the heading.
type format func(rows [][]string) string

// joined returns the format that has these texts around and between the cells of each row.
func joined(before, between, after string) format {
	return func(rows [][]string) (text string) {
		for _, row := range rows {
			text += before + strings.Join(row, between) + after
		}
		return text
	}
}

func headed(heading format, rule string, body format, end string) format {
	return func(rows [][]string) string { return heading(rows[:1]) + rule + body(rows[1:]) + end }
}

func padded(rows [][]string) (text string) {
	for _, row := range rows {
		for _, cell := range row {
			text += cell + strings.Repeat(" ", 22-len([]rune(markedPattern.ReplaceAllString(cell, "$1"))))
		}
		text = strings.TrimRight(text, " ") + "\n"
	}
	return text
}

var formats = map[string]format{
	"CSV":           joined("", ",", "\n"),
	"spaced CSV":    joined("", ", ", "\n"),
	"quoted CSV":    joined(`"`, `";"`, "\"\r\n"),
	"TSV":           joined("", "\t", "\n"),
	"sqlite":        joined("", "|", "\n"),
	"Markdown":      headed(joined("| **", "** | **", "** |\n"), "|---|:-:|\n", joined("| ", " | ", " |\n"), ""),
	"Jira":          headed(joined("||", "||", "||\n"), "", joined("|", "|", "|\n"), ""),
	"Textile":       headed(joined("|_. ", " |_. ", " |\n"), "", joined("| ", " | ", " |\n"), ""),
	"MediaWiki":     headed(joined("{|\n! ", " !! ", "\n"), "", joined("|-\n| ", " || ", "\n"), "|}"),
	"psql":          headed(joined(" ", " | ", "\n"), "----+----\n", joined(" ", " | ", "\n"), "(2 rows)"),
	"box":           headed(joined("┌──┬──┐\n│ ", " │ ", " │\n"), "├──┼──┤\n", joined("│ ", " │ ", " │\n"), "└──┴──┘"),
	"aligned":       padded,
	"INSERT":        headed(joined("insert into app.users (\"", `", "`, "\")\nvalues"), "", joined("\n  ('", "', '", "'),"), "();"),
	"mysqldump":     headed(joined("CREATE TABLE `t` (\n  `", "` char(9) DEFAULT 'a',\n  `", "` text\n);\n"), "", joined("INSERT INTO `t` VALUES ('", "',N'", "');\n"), ""),
	"COPY":          headed(joined("COPY public.t (", ", ", ") FROM stdin;\n"), "", joined("", "\t", "\n"), `\.`),
	"arrays":        headed(joined(`[["`, `","`, `"]`), "", joined(",\n [\"", `", "`, `"]`), "]"),
	"columns, rows": headed(joined(`{"columns": ["`, `","`, `"],`), "\n \"rows\": [", joined(`["`, `", "`, "\"],\n"), "[]]}"),
	"HTML":          headed(joined("<table><tr><th>", "</th><th>", "</th></tr>\n"), "", joined("<tr>\n<td><b>", "</b></td>\n<td class=\"a\"><b>", "</b></td></tr>\n"), "</table>"),
	"CSV in JSON":   headed(joined(`{"file":"`, ",", `\r\n`), "", joined(`\"`, `\",\"`, `\"\r\n`), `"}`),
	"in JSON twice": headed(joined(`["{\"file\":\"`, `\\t`, ""), "", joined(`\\n`, `\\t`, ""), `\"}"]`),
}

func TestEachCellIsReadUnderItsHeadingInEveryFormat(t *testing.T) {
	columns := [][]string{
		{"password", "«SENSITIVE_FIELD Xk29fmQ7»", "«SENSITIVE_FIELD letmein»", "«SENSITIVE_FIELD żółw#7»", "********"},
		{"phone", "«PHONE 510070899»", "«PHONE 510 070 898»", "none"},
		{"mail", "«EMAIL kim@example.com»", "unknown"},
		{"build", "510070897", "Xk29fmQ8"},
		{"remark", "two words", "password", "żółć"},
	}
	e, r := newEngine(t, pii.Rules{}), rand.New(rand.NewPCG(1, 1))
	for range 40 {
		rows := make([][]string, 2+r.IntN(4))
		for _, c := range r.Perm(len(columns))[:2+r.IntN(4)] {
			rows[0] = append(rows[0], columns[c][0])
			for i := 1; i < len(rows); i++ {
				rows[i] = append(rows[i], columns[c][1+r.IntN(len(columns[c])-1)])
			}
		}
		for name, write := range formats {
			// A word just before a number, also on the line above, counts without any table.
			if text := write(rows); !strings.Contains(text, "phone") || !strings.Contains(text, "510070897") {
				t.Run(name, func(t *testing.T) { expect(t, e, text, "Here it is:\n\n"+text+"\n\nThat is all.") })
			}
		}
		if t.Failed() {
			return
		}
	}
}

func TestRowsKeepTheirHeadingAfterATokenAndALineNumber(t *testing.T) {
	e := newEngine(t, pii.Rules{})
	rows := [][]string{{"mail", "password"}, {e.MaskText("kim@example.com", nil), "letmein"}, {"none", "letmein"}}
	for name, write := range formats {
		if name == "aligned" {
			write = joined("", "   ", "\n")
		}
		lines := strings.SplitAfter(write(rows), "\n")
		numbered := ""
		for i, line := range lines {
			numbered += fmt.Sprintf("%6d\t%s", i+1, line)
		}
		for _, text := range []string{write(rows), numbered} {
			if masked := e.MaskText(text, nil); strings.Contains(masked, "letmein") {
				t.Errorf("%s:\n%s", name, masked)
			}
		}
	}
}

func TestLessUsualTables(t *testing.T) {
	e := newEngine(t, pii.Rules{})
	for _, text := range []string{
		"LOGIN   ROLE    PASSWORD   AGE\napp             «letmein»    3d\nroot    admin              4d",
		"login,password\napp,«a\\tb\\nc»\nlogin,password\nroot,\"«a,\"\"b»\"\n\nhost,port,zone\n\nurl;hasło\na;«letmein»",
		"Accounts,,\nlogin,password,note\napp,«letmein»",
		"INSERT INTO t (note, password) VALUES ('it''s (a), b', md5('«letmein»')), ('{\"a\":1}', '«it\\'s»'), (1, NULL);",
		"INSERT INTO t (login, password) VALUES (?, ?), ($1, :password), ('%s', '%s'), ('\" + a + \"', '\" + b + \"')",
		"f(\n    login, password,\n    host, other,\n)", "type T struct {\n\tPassword  string\n\tLogin     string\n}",
		"func f() {\n\tpassword\n\treturn\n}", "users.each do |password|\n  all.each do |other|", "the password, if any, is\nasked for, once, today",
		"| Type | Meaning |\n|---|---|\n| text | Password |\n| int | Timeout |",
		"NAME   READY   SECRET    AGE\nweb    True    web-tls   3d", "| Token | Meaning |\n|---|---|\n| IDENT | a name |",
	} {
		expect(t, e, strings.ReplaceAll(text, "«", "«SENSITIVE_FIELD "))
	}
}

func TestRowsUnderAListOfColumnsInADocument(t *testing.T) {
	doc := `{"columns":["id","full_name"],"rows":[[1,"Ysolde Varnhagel"]],"note":"see [[\"pwd\"],[\"Xk29fmQ7\"]]"}`
	masked, err := newEngine(t, pii.Rules{}).MaskJSON([]byte(doc), nil)
	want := `{"columns":["id","full_name"],"rows":[[1,"PERSON"]],"note":"see [[\"pwd\"],[\"SENSITIVE_FIELD\"]]"}`
	if got := tokenPattern.ReplaceAllString(string(masked), "$1"); err != nil || got != want {
		t.Errorf("got %s (%v)", got, err)
	}
}

func TestInsertInTheSpellingsOfOtherDatabases(t *testing.T) {
	const row = "('kim', '«SENSITIVE_FIELD Xk29fmQ7»')"
	expect(t, newEngine(t, pii.Rules{}),
		"INSERT [dbo].[users] ([login], [password]) VALUES "+row,
		"INSERT INTO użytkownicy (login, hasło) OVERRIDING SYSTEM VALUE VALUES "+row,
		"INSERT INTO users (login, password) VALUE\n-- admin\n"+row+", -- it's one\n"+row,
		"+INSERT INTO users (login, password)\n+VALUES\n+  "+row+",\n+  "+row,
	)
}
