package source

import (
	"strings"

	"speedwave/hub/internal/fault"
)

// forbiddance returns what to do instead of using a global, or "" if it is allowed.
func forbiddance(name string) string {
	const callService = "Call a service instead; search_tools finds its functions."
	switch name {
	case "eval", "WebAssembly", "Worker":
		return "Write the code out, and read data with JSON.parse."
	case "Function":
		return `Write the function out; to test for one, use typeof x === "function".`
	case "require", "import", "importScripts":
		return "There are no modules: the services, batch, paginate and the standard built-ins are globals already."
	case "fetch", "XMLHttpRequest", "WebSocket", "EventSource":
		return "Scripts have no network. " + callService
	case "process", "Deno", "Bun", "__dirname", "__filename":
		return "Scripts have no process, environment or files. " + callService
	}
	if isNodeModule(name) {
		return "Scripts have no files or network. " + callService
	}
	return ""
}

// isNodeModule tells the names that are forbidden unless a worker has taken them.
func isNodeModule(name string) bool {
	return name == "fs" || name == "child_process" || name == "http" || name == "https"
}

// Reserved reports whether name is a keyword or a forbidden global.
func Reserved(name string) bool {
	switch name {
	case "arguments", "async", "await", "break", "case", "catch", "class", "const", "continue", "debugger", "default", "delete",
		"do", "else", "enum", "export", "extends", "false", "finally", "for", "function", "if", "implements", "in", "instanceof",
		"interface", "let", "new", "null", "package", "private", "protected", "public", "return", "static", "super", "switch",
		"this", "throw", "true", "try", "typeof", "var", "void", "while", "with", "yield":
		return true
	}
	return forbiddance(name) != "" && !isNodeModule(name)
}

// startsWithImport tells whether a parser stopped at the keyword import.
func startsWithImport(code string) bool {
	rest, ok := strings.CutPrefix(code, "import")
	return ok && strings.IndexAny(rest, " \t\r\n(.{*\"'") == 0
}

func refusal(name string) *fault.Error {
	return fault.New(fault.BlockedAPI, "%s is not available, so nothing was run. %s", name, forbiddance(name))
}
