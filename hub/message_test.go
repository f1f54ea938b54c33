package hub

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTidyHidesFilesLinesAndStacks(t *testing.T) {
	for raw, want := range map[string]string{
		"ENOENT at /srv/app/lib/client.js:41:7":                                               "ENOENT at [file]",
		"open /data/cache/state.json: no such file":                                           "open [file]: no such file",
		"cannot load /etc/passwd.":                                                            "cannot load [file].",
		"failed: '/Users/Ann Lee/My notes/a.txt' is locked":                                   "failed: '[file]' is locked",
		`bad C:\Program Files (x86)\tool\main.exe here`:                                       "bad [file] here",
		`{"path":"C:\\Users\\ann\\a.txt"}`:                                                    `{"path":"[file]"}`,
		`no \\server\share\a.doc`:                                                             "no [file]",
		"see ~/notes/a, ./b/c and ../d":                                                       "see [file], [file] and [file]",
		"in src/lib/a.ts and main.go:12 and x.cs(3,4)":                                        "in [file] and [file] and [file]",
		"import file:///opt/x/y.mjs:3:1 failed":                                               "import [file] failed",
		"boom (<anonymous>:1:5)":                                                              "boom ([file])",
		"lost /storage/exports/report.pdf":                                                    "lost [file]",
		"Unexpected token at line 3, column 14":                                               "Unexpected token",
		"Line 2:7 Unexpected end":                                                             "Unexpected end",
		"bad JSON (line 1 column 2)":                                                          "bad JSON",
		"yaml: line 4: bad indent":                                                            "yaml: line: bad indent",
		`File "/x/y.py", line 12, in main`:                                                    `File "[file]", in main`,
		"Error: no\n    at run (/a/b.js:1:2)\n    at x.js:3:4":                                "Error: no",
		"NPE\n\tat a.B.c(B.java:10)\n\t... 3 more":                                            "NPE",
		"no\n#0 /a/b.php(3): f()\n#1 /a/c.php(9): g()":                                        "no",
		"no\r\n   at A.B()\r\n   at A.C()\r\nretry later":                                     "no\r\nretry later",
		"no\n\tfrom app/x.rb:3:in `y'":                                                        "no",
		"Traceback (most recent call last):\n  File \"a.py\", line 1\n    x()\nKeyError: 'x'": "Traceback (most recent call last):\nKeyError: 'x'",
		" \n": "The error had no message.",
	} {
		if got := tidy(raw); got != want {
			t.Errorf("%q\n got %q\nwant %q", raw, got, want)
		}
		if again := tidy(want); again != want {
			t.Errorf("%q changes again, to %q", want, again)
		}
	}
}

func TestTidyKeepsWhatIsNoFile(t *testing.T) {
	for _, message := range []string{
		"GET https://example.com:8443/app/lib/client.js?a=/etc/x failed",
		"404 for /issues/5.json and /users/current",
		"POST /app/installations gave 403",
		"cannot read /api/v4/projects/1/repository/files/a.go",
		"expected application/json and/or text/html, on 2026/03/14 at 10:30:45",
		"dial tcp example.com:443: refused; so was 127.0.0.1:80",
		"project group/app/web has no branch feature/home/page",
		"TypeError, near: if (/bug/i.test(a.b) || /a.b/.exec(c))",
		"edit speedwave.yml, or try Node.js",
		"needs:\n  at least one item",
		"needs:\n  at least 3 items\n  from 10:30 on",
		"no user [EMAIL:TOKEN_a-b_c]",
	} {
		if got := tidy(message); got != message {
			t.Errorf("%q became %q", message, got)
		}
	}
}

func TestTidyNeverSplitsATokenOrCharacter(t *testing.T) {
	const token = "[EMAIL:TOKEN_abcdefghijklmnop]"
	for padding := 460; padding < 505; padding++ {
		got := tidy(strings.Repeat("ż", padding) + token + strings.Repeat("x", 100))
		if utf8.RuneCountInString(got) > 500 || !utf8.ValidString(got) || !strings.HasSuffix(got, "…") || strings.Contains(got, "[") != strings.Contains(got, token) {
			t.Errorf("padding %d: %q", padding, got)
		}
	}
}

func FuzzTidy(f *testing.F) {
	f.Add("open '/srv/a b/c.js:1:2' at line 3\n    at x (C:\\y.js:1)")
	f.Add("GET https://example.com/a.js [EMAIL:TOKEN_a] ../.")
	f.Fuzz(func(t *testing.T, message string) {
		if got := tidy(message); got == "" || utf8.RuneCountInString(got) > 500 || utf8.ValidString(message) && !utf8.ValidString(got) {
			t.Errorf("%q became %q", message, got)
		}
		// Whatever stands around a path, neither it nor its line number may be left.
		const folder, line = "hidden-folder", "73914"
		before, after := message[:len(message)/2], message[len(message)/2:]
		for _, path := range []string{"/srv/" + folder + "/a.js:" + line, `C:\` + folder + `\a.txt`, "~/" + folder + "/a"} {
			got := tidy(before + "\nin " + path + " " + after)
			for _, part := range []string{folder, line} {
				if strings.Contains(got, part) && !strings.Contains(message, part) {
					t.Errorf("%s is left in %q", path, got)
				}
			}
		}
	})
}
