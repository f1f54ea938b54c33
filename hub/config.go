package hub

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"speedwave/hub/catalog"
	"speedwave/hub/pii"
	"speedwave/hub/policy"
)

// Config is the hub's generated configuration file, as JSON. It holds no secret.
type Config struct {
	// Revision names this content, so that the writer can tell when it is in force.
	Revision string `json:"revision"`
	Project  string `json:"project"`
	// ClientTokenHash and ApproverTokenHash come from HashToken. Without the
	// second, nobody can approve from a terminal.
	ClientTokenHash   string       `json:"client_token_hash"`
	ApproverTokenHash string       `json:"approver_token_hash,omitempty"`
	Workers           []Worker     `json:"workers"`
	Policy            policy.Rules `json:"policy"`
	PII               pii.Rules    `json:"pii"`
	// TimeZone is that of scripts, as package timezone names it. The default is UTC.
	TimeZone string `json:"time_zone,omitempty"`
}

// Worker is one integration.
type Worker struct {
	catalog.Worker
	// ReadOnly denies its WRITE and DELETE tools.
	ReadOnly bool `json:"read_only,omitempty"`
	// Pinned withholds each tool that Pins lack, also if they are empty.
	Pinned bool `json:"pinned,omitempty"`
	// Pins are the accepted fingerprints, by the worker's own name for a tool.
	// A tool with another fingerprint is withheld.
	Pins map[string]string `json:"pins,omitempty"`
}

// settings are a Config that is ready for use. They are immutable.
type settings struct {
	Config
	file    []byte
	workers map[string]Worker
	policy  *policy.Policy
	pii     *pii.Engine
	// broken is set while the file is unusable. The rest is then from the last
	// good one, and serves only to tell a client what is wrong.
	broken error
}

// loadSettings returns previous itself if the file has not changed.
func loadSettings(options Options, previous *settings) (*settings, error) {
	file, err := os.ReadFile(options.ConfigFile)
	if err != nil {
		return nil, err
	}
	if previous != nil && previous.broken == nil && bytes.Equal(file, previous.file) {
		return previous, nil
	}
	s := &settings{file: file, workers: make(map[string]Worker)}
	decoder := json.NewDecoder(bytes.NewReader(file))
	decoder.DisallowUnknownFields() // a setting from a later release may be a restriction
	if err := decoder.Decode(&s.Config); err != nil {
		return nil, err
	}
	if hash, err := hex.DecodeString(s.ClientTokenHash); err != nil || len(hash) != sha256.Size {
		return nil, errors.New("client_token_hash: not a SHA-256 in hex")
	}
	if s.ApproverTokenHash == s.ClientTokenHash {
		return nil, errors.New("approver_token_hash: the approver must not share the clients' token")
	}
	for i, worker := range s.Workers {
		if _, taken := s.workers[worker.Name]; taken {
			return nil, fmt.Errorf("workers[%d].name: %q is there twice", i, worker.Name)
		}
		s.workers[worker.Name] = worker
	}
	if s.policy, err = s.Policy.Compile(); err != nil {
		return nil, err
	}
	if s.pii, err = pii.Load(options.KeyDir, s.PII); err != nil {
		return nil, err
	}
	return s, nil
}

// reload puts the configuration file into force. If it is unusable, the hub
// refuses every tool call until it is usable again: the edit that failed may
// have been meant to forbid something.
func (h *Hub) reload() {
	h.reloading.Lock()
	defer h.reloading.Unlock()
	previous := h.settings.Load()
	next, err := loadSettings(h.options, previous)
	switch {
	case err == nil && next != previous:
		h.adopt(next)
	case err != nil && (previous.broken == nil || previous.broken.Error() != err.Error()):
		h.options.Log.Error().Err(err).Msg("the configuration is unusable; refusing tool calls")
		closed := *previous
		closed.broken = err
		h.settings.Store(&closed)
	}
}

func (h *Hub) adopt(s *settings) {
	workers := make([]catalog.Worker, len(s.Workers))
	for i, worker := range s.Workers {
		workers[i] = worker.Worker
	}
	h.settings.Store(s) // first, so that no worker is ever known without its restrictions
	h.catalog.SetWorkers(workers)
	h.options.Log.Info().Str("revision", s.Revision).Int("workers", len(workers)).Msg("configuration loaded")
}
