package hub

import (
	"errors"
	"fmt"

	"speedwave/hub/catalog"
	"speedwave/hub/control"
	"speedwave/hub/pii"
	"speedwave/hub/policy"
	"speedwave/hub/saved"
)

// settings are a configuration that is ready for use. They are immutable.
type settings struct {
	control.HubConfig
	workers map[string]control.Worker
	scripts map[string]saved.Script
	saved   *catalog.Service // nil without scripts
	policy  *policy.Policy
	pii     *pii.Engine
	// broken is set while the file is unusable. The rest is then from the last
	// good one, and serves only to tell a client what is wrong.
	broken error
}

func (o Options) prepare(config control.HubConfig) (_ *settings, err error) {
	s := &settings{HubConfig: config, workers: make(map[string]control.Worker)}
	if !control.IsTokenHash(s.ClientTokenHash) {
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
	s.scripts = map[string]saved.Script{}
	for name, code := range s.Scripts {
		if s.scripts[name], err = saved.Parse(code); err != nil {
			return nil, fmt.Errorf("saved script %s: %w", name, err)
		}
	}
	s.saved = savedService(s)
	if s.policy, err = s.Policy.Compile(); err != nil {
		return nil, err
	}
	if s.pii, err = pii.Load(o.KeyDir, s.PII); err != nil {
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
	next, err := h.config.Current()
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
	h.settings.Store(s) // first, so that no worker is ever known without its restrictions
	h.catalog.SetWorkers(s.Workers)
	h.options.Log.Info().Str("revision", s.Revision).Int("workers", len(s.Workers)).Msg("configuration loaded")
}
