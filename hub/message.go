package hub

import (
	"path"
	"slices"
	"strings"

	"speedwave/hub/internal/excerpt"
	"speedwave/hub/text"
)

// maxRawMessage bounds the work on a message. It leaves room for a stack trace
// that comes before the sentence that matters.
const maxRawMessage = 20_000

const (
	sourceExtension = `(?:[cm]?[jt]sx?|py|rb|erb|go|rs|java|kt|scala|php|cs|c|cc|cpp|h|swift|exs?|lua|sh|sql|ya?ml|toml)`
	pathSegment     = `[\pL\pN_.@+%~=-]+`
	position        = `(?::\d+(?::\d+)?|\(\d+,\d+\))`
)

// stackFrame matches a line that starts as a frame of a stack trace does and names a place in code, with the deeply
// indented lines below it, such as the source text.
const stackFrame = `(?m)\n(?:[ \t]+(?:at|from|File)|#\d+) ` +
	`.*(?:\.` + sourceExtension + `[:(]\d.*|", line \d.*|\D:\d+:\d+|[)>}])\r?$` +
	`(?:\n(?:\t| {4}).*)*`

var (
	stack = text.Pattern(stackFrame)
	// The groups are a URL, a sure file, an absolute path and a position.
	location = text.Pattern(`(?:` +
		`(\b(?:https?|wss?|ssh|git|s3|ftp)://[^\s"'<>)]*[^\s"'<>).,;:])|` +
		`(\bfile://[^\s"'():]*(?::/[^\s"'():]*)?` +
		`|(?:\b[A-Za-z]:[\\/]+|\\\\)(?:[\pL\pN_.@+$-][\pL\pN_.@+$() -]*[\\/]+)*` + pathSegment +
		`|\B(?:~|\.\.?)(?:/` + pathSegment + `)+` +
		`|(?:` + pathSegment + `[/\\])+` + pathSegment + `\.` + sourceExtension + `\b` +
		`|(?:` + pathSegment + `\.` + sourceExtension + `|<\w+>|\bnode:[\w/]+)` + position + `)|` +
		`((?:/` + pathSegment + `)+/?)` +
		`)(` + position + `)?`)
	lineNumber  = text.Pattern(`(?i)(?:(?:,? (?:at|on|in|near)|,) ` + lineAndColumn + `| ?[(\[]` + lineAndColumn + `[)\]]|^` + lineAndColumn + `:? ?| ?\(\d+:\d+\)$)`)
	bareLine    = text.Pattern(`(?i)\b(line) \d+(?::\d+)?(?:,? col(?:umn)? \d+)?`)
	aboutFiles  = text.Pattern(`(?i)\bE(?:NOENT|ACCES|PERM|ISDIR|NOTDIR|ROFS|EXIST)\b|\b(?:files?|director(?:y|ies)|folder|open|read|write|stat|mkdir|module)\b`)
	apiPath     = text.Pattern(`^/(?:api|rest|graphql|mcp|v\d+)(?:/|$)`)
	afterMethod = text.Pattern(`\b(?:GET|HEAD|POST|PUT|PATCH|DELETE) ["']?$`)
)

const lineAndColumn = `line:? \d+(?::\d+)?(?:,? (?:col(?:umn)?|position|char):? \d+)?`

var (
	// fileRoots start paths on a disk, and hardly ever in an API.
	fileRoots = strings.Fields("Applications Library System Users Volumes app bin build code dev etc go home lib mnt nix node_modules opt private proc root run sbin snap src srv sys tmp tokens usr var work workspace workspaces")
	// resourceExtensions end paths in an API as often as on a disk.
	resourceExtensions = []string{"", ".json", ".xml", ".atom", ".csv", ".html"}
)

// tidy makes a masked error message fit for the model: no stack frames, [file] for
// each file path, no line numbers, and short. URLs and the paths of API requests
// stay, because they tell what failed.
func tidy(message string) string {
	message = stack().ReplaceAllString(excerpt.Head(message, maxRawMessage), "")
	message = hideFiles(message)
	message = lineNumber().ReplaceAllString(message, "")
	message = bareLine().ReplaceAllString(message, "$1")
	if message = strings.TrimSpace(message); message == "" {
		return "The error had no message."
	}
	return excerpt.Message(message)
}

func hideFiles(message string) string {
	var b strings.Builder
	copied := 0
	for _, m := range location().FindAllStringSubmatchIndex(message, -1) {
		start, end := m[0], m[1]
		isURL, isAbsolute, hasPosition := m[2] >= 0, m[6] >= 0, m[8] >= 0
		if start < copied || isURL || isAbsolute && !isFile(message, start, m[7], hasPosition) {
			continue
		}
		end = start + len(strings.TrimRight(message[start:end], "."))
		// A path in quotes may hold spaces.
		if start > 0 && strings.IndexByte("'\"`", message[start-1]) >= 0 {
			line, _, _ := strings.Cut(message[end:], "\n")
			end += max(0, strings.IndexByte(line, message[start-1]))
		}
		b.WriteString(message[copied:start])
		b.WriteString("[file]")
		copied = end
	}
	return b.String() + message[copied:]
}

// isFile judges the absolute path at message[start:end].
func isFile(message string, start, end int, hasPosition bool) bool {
	name := strings.TrimRight(message[start:end], "./")
	root, below, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
	switch {
	case start > 0 && strings.IndexByte(" \t\n\"'`([{<=:,;", message[start-1]) < 0: // and/or, text/html, 2026/03/14
		return false
	case afterMethod().MatchString(message[max(0, start-10):start]):
		return false
	case hasPosition:
		return true
	case strings.HasPrefix(message[end:], "(") && (path.Ext(name) == ".test" || path.Ext(name) == ".exec"):
		return false // a regular expression, as in /a+/i.test(x)
	case apiPath().MatchString(name):
		return false
	case below != "" && slices.Contains(fileRoots, root):
		return true
	}
	extension := path.Ext(name)
	if !slices.Contains(resourceExtensions, extension) && strings.Trim(extension, ".0123456789") != "" {
		return true
	}
	return below != "" && aboutFiles().MatchString(message[max(0, start-40):start])
}
