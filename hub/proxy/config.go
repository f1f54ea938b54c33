package proxy

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"sync"

	"speedwave/hub/pii"
)

// DefaultProviderURL is Anthropic's API.
const DefaultProviderURL = "https://api.anthropic.com"

// Config is the proxy's generated config file. It holds no secret.
type Config struct {
	// ProviderURL is what stands before /v1/messages. Empty means DefaultProviderURL.
	ProviderURL string `json:"provider_url,omitempty"`
	// PathHash is the hex SHA-256 of the first segment of every request's path.
	PathHash string    `json:"path_hash"`
	PII      pii.Rules `json:"pii,omitzero"`
}

// settings are a Config made ready for use. One request keeps the same settings throughout.
type settings struct {
	provider *url.URL
	pathHash []byte
	rules    pii.Rules
	engine   *pii.Engine
}

func (s *settings) admits(segment string) bool {
	hash := sha256.Sum256([]byte(segment))
	return subtle.ConstantTimeCompare(hash[:], s.pathHash) == 1
}

// A configFile gives the settings that are on disk now.
type configFile struct {
	path, keyDir string

	mu       sync.Mutex
	seen     fs.FileInfo
	settings *settings
}

// current never falls back on earlier settings: the new ones may mask more.
func (f *configFile) current() (*settings, error) {
	info, err := os.Stat(f.path)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.settings != nil && os.SameFile(info, f.seen) && info.ModTime().Equal(f.seen.ModTime()) && info.Size() == f.seen.Size() {
		return f.settings, nil
	}
	f.seen = info
	if f.settings, err = f.read(); err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return f.settings, nil
}

func (f *configFile) read() (*settings, error) {
	data, err := os.ReadFile(f.path)
	if err != nil {
		return nil, err
	}
	var config Config
	if err := json.Unmarshal(data, &config); err != nil {
		return nil, err
	}
	s := &settings{rules: config.PII}
	s.provider, err = url.Parse(cmp.Or(config.ProviderURL, DefaultProviderURL))
	if err != nil || s.provider.Host == "" || s.provider.Scheme != "http" && s.provider.Scheme != "https" {
		return nil, errors.New("provider_url: not an http or https URL")
	}
	if s.pathHash, err = hex.DecodeString(config.PathHash); err != nil || len(s.pathHash) != sha256.Size {
		return nil, errors.New("path_hash: not a SHA-256 in hex")
	}
	if s.engine, err = pii.Load(f.keyDir, config.PII); err != nil {
		return nil, err
	}
	return s, nil
}
