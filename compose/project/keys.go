package project

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"

	"speedwave/compose/internal/route"
	"speedwave/hub/pii"
	"speedwave/hub/text"
)

// Key names one of the random secrets of a project. None is ever mounted; a
// container that has to check one gets its hash.
type Key string

const (
	// ClientToken is the bearer token that MCP clients present to the hub.
	ClientToken Key = "client_token"
	// ApproverToken lets `speedwave approve` answer for the user.
	ApproverToken Key = "approver_token"
	// BridgeToken lets the host bridge join the gate.
	BridgeToken Key = "bridge_token"
	// ProxyPath is the unguessable end of the model proxy's URL.
	ProxyPath Key = "proxy_path"
)

func (p Project) keysDir() string { return p.Home.path("keys", p.Name) }

// KeyDir holds the tokenization key, and nothing else, for the hub and the proxy to mount.
func (p Project) KeyDir() string { return filepath.Join(p.keysDir(), "pii") }

// KeyFile is the file that holds a key.
func (p Project) KeyFile(key Key) string { return filepath.Join(p.keysDir(), string(key)) }

// Key reads a key.
func (p Project) Key(key Key) (string, error) {
	data, err := text.ReadBytes(p.KeyFile(key), text.MaxFile)
	if err != nil {
		return "", fmt.Errorf("%w; `speedwave up %s` makes a new one", err, p.Name)
	}
	value := strings.TrimSpace(string(data))
	if value == "" {
		return "", fmt.Errorf("%s is empty; delete it, and `speedwave up %s` makes a new one", p.KeyFile(key), p.Name)
	}
	return value, nil
}

func (p Project) createKeys() error {
	for _, key := range []Key{ClientToken, ApproverToken, BridgeToken, ProxyPath} {
		if !Present(p.KeyFile(key)) {
			if err := WriteFile(p.KeyFile(key), []byte(rand.Text()+rand.Text()+"\n")); err != nil {
				return err
			}
		}
	}
	return pii.CreateKeys(p.KeyDir())
}

// OutboundFile holds the company's proxy. It lies with the keys because its URL may hold a password.
func (p Project) OutboundFile() string { return filepath.Join(p.keysDir(), "outbound_proxy.json") }

// Outbound returns the company's proxy as `up` last saw it.
func (p Project) Outbound() (route.Proxy, error) { return readOptional[route.Proxy](p.OutboundFile()) }

// SaveOutbound remembers the company's proxy, for starts by a client that has no HTTPS_PROXY.
func (p Project) SaveOutbound(proxy route.Proxy) error {
	if proxy.URL == "" {
		return removeAll(p.OutboundFile())
	}
	return writeJSON(p.OutboundFile(), proxy)
}
