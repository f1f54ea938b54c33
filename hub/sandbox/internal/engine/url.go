package engine

import (
	"github.com/dop251/goja"
	whatwg "github.com/nlnwa/whatwg-url/url"
)

// urlSetters has the properties of URL that can be set. The parser is not net/url, whose rules differ from those of
// JavaScript.
var urlSetters = map[string]func(*whatwg.Url, string){
	"protocol": (*whatwg.Url).SetProtocol, "username": (*whatwg.Url).SetUsername, "password": (*whatwg.Url).SetPassword,
	"host": (*whatwg.Url).SetHost, "hostname": (*whatwg.Url).SetHostname, "port": (*whatwg.Url).SetPort,
	"pathname": (*whatwg.Url).SetPathname, "search": (*whatwg.Url).SetSearch, "hash": (*whatwg.Url).SetHash,
}

// parseURL returns the parts of a URL after setting the one named, or null if
// it is not valid. base and name may be empty.
func (w *world) parseURL(text, base, name, value string) goja.Value {
	url, err := whatwg.ParseRef(base, text)
	if err != nil {
		return goja.Null()
	}
	if set := urlSetters[name]; set != nil {
		set(url, value)
	}
	return w.vm.ToValue(map[string]any{
		"href": url.String(), "protocol": url.Protocol(), "username": url.Username(), "password": url.Password(),
		"host": url.Host(), "hostname": url.Hostname(), "port": url.Port(),
		"pathname": url.Pathname(), "search": url.Search(), "hash": url.Hash(),
	})
}
