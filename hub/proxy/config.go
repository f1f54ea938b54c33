package proxy

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"speedwave/hub/control"
	"speedwave/hub/pii"
	"speedwave/hub/text"
)

// settings are a configuration made ready for use. One request keeps the same settings throughout.
type settings struct {
	config control.ProxyConfig
	engine *pii.Engine
}

// flagFor tells the clients apart where the path does not, so that neither provider gets the other's key. s may be nil.
func (s *settings) flagFor(h http.Header) string {
	key := h.Get("Authorization")
	if h.Get("Anthropic-Version") != "" || h.Get("X-Api-Key") != "" || strings.Contains(key, "sk-ant-") ||
		key == "" && (s == nil || s.config.OpenAIURL == "") {
		return anthropicFlag
	}
	return openAIFlag
}

// versioned matches a path that takes the place of /v1, as the base URLs that compatible servers publish do.
var versioned = text.Pattern(`/v\d\w*(/|$)|-api/codex/?$`)

// address returns what stands for /v1 in a request. Codex names the account if it is logged in to ChatGPT.
func (s *settings) address(flag string, h http.Header) *url.URL {
	base := cmp.Or(s.config.OpenAIURL, control.DefaultOpenAIURL)
	if flag == anthropicFlag {
		base = cmp.Or(s.config.ProviderURL, control.DefaultProviderURL)
	} else if h.Get("Chatgpt-Account-Id") != "" {
		base = cmp.Or(s.config.OpenAIURL, control.ChatGPTURL)
	}
	u, _ := url.Parse(base) // prepare has checked it
	if flag == anthropicFlag || !versioned().MatchString(u.Path) {
		u, _ = url.Parse(strings.TrimSuffix(base, "/") + "/v1")
	}
	return u
}

func (o Options) prepare(config control.ProxyConfig) (_ *settings, err error) {
	s := &settings{config: config}
	for name, given := range map[string]string{"provider_url": config.ProviderURL, "openai_url": config.OpenAIURL} {
		u, err := url.Parse(given)
		if given != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
			return nil, errors.New(name + ": not an http or https URL")
		}
	}
	if !control.IsTokenHash(config.PathHash) {
		return nil, errors.New("path_hash: not a SHA-256 in hex")
	}
	if s.engine, err = pii.Load(o.KeyDir, config.PII); err != nil {
		return nil, err
	}
	return s, nil
}
