package proxy

import (
	"cmp"
	"errors"
	"net/url"

	"speedwave/hub/control"
	"speedwave/hub/pii"
)

// settings are a configuration made ready for use. One request keeps the same settings throughout.
type settings struct {
	provider *url.URL
	pathHash string
	rules    pii.Rules
	engine   *pii.Engine
}

func (s *settings) admits(segment string) bool { return control.TokenMatches(segment, s.pathHash) }

func (o Options) prepare(config control.ProxyConfig) (_ *settings, err error) {
	s := &settings{rules: config.PII, pathHash: config.PathHash}
	s.provider, err = url.Parse(cmp.Or(config.ProviderURL, control.DefaultProviderURL))
	if err != nil || s.provider.Host == "" || s.provider.Scheme != "http" && s.provider.Scheme != "https" {
		return nil, errors.New("provider_url: not an http or https URL")
	}
	if !control.IsTokenHash(config.PathHash) {
		return nil, errors.New("path_hash: not a SHA-256 in hex")
	}
	if s.engine, err = pii.Load(o.KeyDir, config.PII); err != nil {
		return nil, err
	}
	return s, nil
}
