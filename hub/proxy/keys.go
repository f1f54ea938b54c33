package proxy

import (
	"net/http"
	"slices"
	"strings"

	"speedwave/hub/control"
)

var keysOf = map[string][]string{anthropicFlag: control.AnthropicKeys, openAIFlag: control.OpenAIKeys}

// exchangeKeys puts an agent's keys in the place of their stand-ins. A key goes only to its own provider, and only
// where that expects one, as an error may quote any other header.
func (p provider) exchangeKeys(h http.Header) {
	for _, lent := range h.Values(control.KeyHeader) {
		variable, key, _ := strings.Cut(lent, "=")
		for name, scheme := range map[string]string{"X-Api-Key": "", "Authorization": "Bearer "} {
			if slices.Contains(keysOf[p.flag], variable) && h.Get(name) == scheme+control.StandIn(variable) {
				h.Set(name, scheme+key)
			}
		}
	}
	h.Del(control.KeyHeader)
}
