package project

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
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

// SecretHosts returns the hosts of a worker's secrets. A secret that has none on record gets those of the entry.
func (p Project) SecretHosts(name string, entry Worker) (SecretHosts, error) {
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
			hosts[secret] = entry.origins()
		}
	}
	return hosts, err
}

// SaveSecretHosts records known, and the entry's hosts, for each secret that the worker has now.
func (p Project) SaveSecretHosts(name string, known SecretHosts, entry Worker) error {
	hosts, err := p.SecretHosts(name, entry)
	if err != nil {
		return err
	}
	for secret := range hosts {
		hosts[secret] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(known[secret], entry.origins()))))
	}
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

// Moved returns the first secret that the entry would send elsewhere, or nil. A host that is only added is no move:
// it is how a program is first told where its service is.
func (h SecretHosts) Moved(entry Worker) *Move {
	now := entry.origins()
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

var (
	addressInText = regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+.-]*://[^\s"',]+`)
	hostSetting   = regexp.MustCompile(`(?i)(host(name)?|server|domain|subdomain|instance|endpoint|site)$`)
)

// origins returns the hosts that the worker's URL, settings and arguments name, with their schemes and ports.
func (w Worker) origins() []string {
	var origins []string
	texts := slices.Concat([]string{w.URL}, w.Command)
	for name, value := range w.Settings {
		if value = strings.TrimSpace(value); hostSetting.MatchString(name) && value != "" && !strings.Contains(value, "://") {
			origins = append(origins, strings.ToLower(value))
		}
		texts = append(texts, value)
	}
	for _, address := range addressInText.FindAllString(strings.Join(texts, " "), -1) {
		// A ${NAME} before the host would keep the address from parsing.
		if u, err := url.Parse(strings.NewReplacer("{", "", "}", "").Replace(address)); err == nil && u.Host != "" {
			usual := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
			origins = append(origins, u.Scheme+"://"+strings.TrimSuffix(strings.ToLower(u.Host), usual))
		}
	}
	slices.Sort(origins)
	return slices.Compact(origins)
}
