// Package tooloutput makes text like the output of developer tools, for benchmarks.
package tooloutput

import (
	"math/rand/v2"
	"strings"
)

// In a template, # is a random digit, $ a hex digit, ? a base64 digit, ~ a word and ^ a name.
var templates = [...]string{
	"2026-03-1# 09:2#:5# [INFO] Downloaded from central: https://repo.example.com/org/~/~/#.##.#/~-#.##.#.jar (### kB at #.# MB/s)\n",
	"[WARNING] /builds/~/src/main/java/org/~/~.java:[###,##] ~ ~ in ~ has been deprecated\nTests run: ##, Failures: 0, Time elapsed: #.### s\n",
	"example.com/~/~ v0.0.0-2025061#0#1#2#-$$$$$$$$$$$$/go.mod h1:???????????????????????????????????????????=\n",
	"    \"node_modules/~\": {\n      \"version\": \"#.##.#\",\n      \"resolved\": \"https://example.com/~/-/~-#.##.#.tgz\",\n" +
		"      \"integrity\": \"sha512-??????????????????????????????????????????????????????????????????????????????????????==\"\n    },\n",
	"{\n  \"id\": 5########,\n  \"title\": \"~ ~ when ~ ~\",\n  \"state\": \"opened\",\n  \"created_at\": \"2026-01-0#T12:4#:3#.###Z\",\n" +
		"  \"author\": {\"username\": \"~\"},\n  \"sha\": \"$$$$$$$$$$$$$$$$$$$$$$$$$$$$$$$$$$$$$$$$\",\n" +
		"  \"description\": \"The ~ of ~ is ~.\\n\\nSee the ~ for ~.\",\n  \"web_url\": \"https://example.com/~/~/-/issues/###\"\n},\n",
	"@@ -###,8 +###,8 @@ func ~(~ string) error {\n-\tif err := ~.~(ctx, ~); err != nil {\n+\tif ~, ok := ~[~]; ok {\n \t\t// The ~ must ~ before the ~.\n",
}

var words = strings.Fields("a build cache client compile config core default handler index io is key list module parser plugin " +
	"request resolve runtime server session stream test token transport update util value worker")

var (
	given    = strings.Fields("Adam Daniel Helen Laura Marek Olivia Paweł Priya Robert Zofia")
	surnames = strings.Fields("Brown Evans Fischer Kaczmarek Mazur Nowak Patel Thompson Wójcik Wright")
)

// Text returns at least size bytes of logs, lock files, API replies, diffs and messages,
// with about 200 e-mail addresses and 400 names a megabyte. It is the same every time.
func Text(size int) string {
	const base64 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+/"
	random := rand.New(rand.NewPCG(1, 1))
	var out strings.Builder
	for n := 0; out.Len() < size; n++ {
		template := templates[random.IntN(len(templates))]
		switch n % 25 {
		case 0:
			template = "Author: ^ <~.~@example.com>\n"
		case 12:
			template = "Hi all,\n\nThe ~ fails since Monday, and ^ says that the ~ is to blame. Could you ask whether it can wait?\n" +
				"Zgłoszenie dotyczy ~. Prosimy o odpowiedź do piątku.\n"
		}
		for _, c := range []byte(template) {
			switch c {
			case '#', '$', '?':
				out.WriteByte(base64[random.IntN(map[byte]int{'#': 10, '$': 16, '?': 64}[c])])
			case '~':
				out.WriteString(words[random.IntN(len(words))])
			case '^':
				out.WriteString(given[random.IntN(len(given))] + " " + surnames[random.IntN(len(surnames))])
			default:
				out.WriteByte(c)
			}
		}
	}
	return out.String()
}
