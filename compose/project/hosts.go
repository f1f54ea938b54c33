package project

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const hostsVersion = 1

// SecretHosts are, for each of a worker's secrets, the hosts that its entry has named since the secret was given.
// They are kept apart from the config, so that no edit of an address takes a secret along.
type SecretHosts map[string][]string

type storedHosts struct {
	Version int         `json:"version"`
	Secrets SecretHosts `json:"secrets"`
}

func (p Project) hostsFile(worker string) string { return p.Path("hosts", worker+".json") }

// SecretHosts returns the hosts of a worker's secrets. A secret that has none on record gets origins.
func (p Project) SecretHosts(name string, origins []string) (SecretHosts, error) {
	stored, err := readOptional[storedHosts](p.hostsFile(name))
	if err != nil {
		return nil, fmt.Errorf("%w; delete the file to send the worker's secrets to the hosts that it has now", err)
	} else if stored.Version > hostsVersion {
		return nil, newerError(p.hostsFile(name))
	}
	secrets, err := p.Secrets(name)
	hosts := SecretHosts{}
	for secret := range secrets {
		if recorded, found := stored.Secrets[secret]; found {
			hosts[secret] = recorded
		} else if CheckSecretName(secret) == nil { // an OAuth grant names its own server
			hosts[secret] = origins
		}
	}
	return hosts, err
}

// AdoptHosts ties the secrets that have no hosts on record to origins.
func (p Project) AdoptHosts(name string, origins []string) error {
	hosts, err := p.SecretHosts(name, origins)
	if err != nil {
		return err
	}
	return p.saveHosts(name, hosts)
}

// RecordHosts adds origins to the hosts of each of a worker's secrets. Those that were just given start afresh.
func (p Project) RecordHosts(name string, origins, given []string) error {
	hosts, err := p.SecretHosts(name, origins)
	if err != nil {
		return err
	}
	for secret, known := range hosts {
		if slices.Contains(given, secret) {
			known = nil
		}
		hosts[secret] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(known, origins))))
	}
	return p.saveHosts(name, hosts)
}

func (p Project) saveHosts(name string, hosts SecretHosts) error {
	if len(hosts) == 0 {
		return removeAll(p.hostsFile(name))
	}
	return writeJSON(p.hostsFile(name), storedHosts{Version: hostsVersion, Secrets: hosts})
}

// A Move is a secret whose worker names a new host in place of the one that the secret was given for.
type Move struct{ Secret, From, To string }

func (m *Move) Error() string {
	return fmt.Sprintf("its secret %s was given for %s, and is not sent to %s", m.Secret, m.From, m.To)
}

// Moved returns the first secret that would go elsewhere if its worker named these origins, or nil.
// A host that is only added is no move: it is how a program is first told where its service is.
func (h SecretHosts) Moved(now []string) *Move {
	secured := func(origin string) string { return strings.Replace(origin, "http://", "https://", 1) }
	for _, secret := range slices.Sorted(maps.Keys(h)) {
		left := slices.IndexFunc(h[secret], func(old string) bool { return !slices.Contains(now, old) && !slices.Contains(now, secured(old)) })
		came := slices.IndexFunc(now, func(origin string) bool {
			return !slices.ContainsFunc(h[secret], func(old string) bool { return origin == old || origin == secured(old) })
		})
		if left >= 0 && came >= 0 {
			return &Move{Secret: secret, From: h[secret][left], To: now[came]}
		}
	}
	return nil
}
