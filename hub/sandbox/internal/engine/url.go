package engine

import (
	"github.com/dop251/goja"
	whatwg "github.com/nlnwa/whatwg-url/url"
)

// urlPart is a property of URL. The parser is not net/url, whose rules differ
// from those of JavaScript.
type urlPart struct {
	name string
	get  func(*whatwg.Url) string
	set  func(*whatwg.Url, string)
}

var urlParts = [...]urlPart{
	{"href", (*whatwg.Url).String, nil},
	{"protocol", (*whatwg.Url).Protocol, (*whatwg.Url).SetProtocol},
	{"username", (*whatwg.Url).Username, (*whatwg.Url).SetUsername},
	{"password", (*whatwg.Url).Password, (*whatwg.Url).SetPassword},
	{"host", (*whatwg.Url).Host, (*whatwg.Url).SetHost},
	{"hostname", (*whatwg.Url).Hostname, (*whatwg.Url).SetHostname},
	{"port", (*whatwg.Url).Port, (*whatwg.Url).SetPort},
	{"pathname", (*whatwg.Url).Pathname, (*whatwg.Url).SetPathname},
	{"search", (*whatwg.Url).Search, (*whatwg.Url).SetSearch},
	{"hash", (*whatwg.Url).Hash, (*whatwg.Url).SetHash},
}

// parseURL returns the parts of a URL after setting the one named, or null if
// it is not valid. base and name may be empty.
func (w *world) parseURL(text, base, name, value string) goja.Value {
	url, err := whatwg.ParseRef(base, text)
	if err != nil {
		return goja.Null()
	}
	for _, part := range urlParts {
		if part.name == name && part.set != nil {
			part.set(url, value)
		}
	}
	parts := w.vm.NewObject()
	for _, part := range urlParts {
		check(parts.Set(part.name, part.get(url)))
	}
	return parts
}
