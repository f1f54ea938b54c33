package clients

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"speedwave/compose/project"
)

const baseURLVariable = "ANTHROPIC_BASE_URL"

// settings is Claude Code's file of environment variables and permissions.
type settings struct {
	*document
	steps []string
}

func settingsPath(m Machine) string {
	return filepath.Join(cmp.Or(m.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(m.Home, ".claude")), "settings.json")
}

func (c Client) editSettings(m Machine, edit func(*settings) error) ([]Change, error) {
	if c.ID != ClaudeCode {
		return nil, nil
	}
	d, err := load(settingsPath(m))
	if err != nil {
		return nil, err
	}
	s := &settings{document: d}
	if err := edit(s); err != nil {
		return nil, err
	}
	return s.changes(s.steps...), nil
}

// Offers reports which of Proxy and Guard Claude Code's settings lack.
func Offers(m Machine, conn Connection) (proxy, guard bool, err error) {
	d, err := load(settingsPath(m))
	if err != nil {
		return false, false, err
	}
	s := settings{document: d}
	current, urlErr := s.baseURL()
	missing, _, rulesErr := s.rules(m, conn)
	return current == "" || current != conn.ProxyURL, len(missing) > 0, cmp.Or(urlErr, rulesErr)
}

// denyRules keep the agent from Speedwave's files, and from the two commands
// that speak for the user. They match text, so they stop accidents and not a
// determined agent with a shell.
func denyRules(m Machine, conn Connection) []string {
	// In a rule, a path from the root starts with two slashes.
	folder, mention := "/"+conn.Home, conn.Home
	if inHome, ok := strings.CutPrefix(conn.Home, m.Home+"/"); ok {
		folder, mention = "~/"+inHome, "/"+inHome
	}
	return []string{
		"Read(" + folder + "/**)",
		"Edit(" + folder + "/**)",
		"Bash(*" + mention + "/*)",
		"Bash(*speedwave approve*)",
		"Bash(*speedwave -* approve*)",
		"Bash(*speedwave pii reveal*)",
		"Bash(*speedwave pii -* reveal*)",
		"Bash(*speedwave -* pii *reveal*)",
	}
}

func (s *settings) rules(m Machine, conn Connection) (missing, present []string, err error) {
	var denied []string
	err = s.get(&denied, "permissions", "deny")
	for _, rule := range denyRules(m, conn) {
		if slices.Contains(denied, rule) {
			present = append(present, rule)
		} else {
			missing = append(missing, rule)
		}
	}
	return missing, present, err
}

func (s *settings) baseURL() (current string, err error) {
	err = s.get(&current, "env", baseURLVariable)
	return current, err
}

func (s *settings) connect(m Machine, conn Connection) error {
	if conn.Proxy {
		if err := s.route(conn); err != nil {
			return err
		}
	}
	if !conn.Guard {
		return nil
	}
	missing, _, err := s.rules(m, conn)
	if err != nil || len(missing) == 0 {
		return err
	}
	for _, rule := range missing {
		if err := s.set(rule, "permissions", "deny", item); err != nil {
			return err
		}
	}
	s.steps = append(s.steps, "added the deny rules")
	return nil
}

func (s *settings) route(conn Connection) error {
	if conn.ProxyURL == "" {
		return fmt.Errorf("the project's model proxy has no address yet; run `speedwave up %s`, and connect again", conn.Project)
	}
	current, err := s.baseURL()
	if err != nil || current == conn.ProxyURL {
		return err
	}
	// Replacing a company's gateway would send its traffic and key elsewhere.
	if current != "" && !sameProxy(current, conn.ProxyURL) && !sameURL(current, conn.ProviderURL) {
		return errors.New(s.path + " already sets " + baseURLVariable + " to another address. To put the proxy in front of it, run `speedwave up " +
			conn.Project + " --provider-url` with that address; otherwise remove it there. Then connect again")
	}
	s.steps = append(s.steps, "pointed "+baseURLVariable+" at the proxy")
	return s.set(conn.ProxyURL, "env", baseURLVariable)
}

// disconnect takes out the deny rules only with the last project: they guard all.
func (s *settings) disconnect(m Machine, conn Connection, last bool) error {
	current, err := s.baseURL()
	if err == nil && sameProxy(current, conn.ProxyURL) {
		if conn.ProviderURL == "" || sameURL(conn.ProviderURL, project.DefaultProviderURL) {
			s.steps, err = append(s.steps, "removed "+baseURLVariable), s.remove("env", baseURLVariable)
		} else {
			s.steps, err = append(s.steps, "pointed "+baseURLVariable+" at the provider"), s.set(conn.ProviderURL, "env", baseURLVariable)
		}
	}
	if err != nil || !last {
		return err
	}
	_, present, err := s.rules(m, conn)
	if err != nil || len(present) == 0 {
		return err
	}
	for _, rule := range present {
		if err := s.remove("permissions", "deny", item+rule); err != nil {
			return err
		}
	}
	s.steps = append(s.steps, "removed the deny rules")
	return nil
}

func sameURL(a, b string) bool { return strings.TrimRight(a, "/") == strings.TrimRight(b, "/") }

// sameProxy compares the unguessable path, since a proxy's port can change.
func sameProxy(address, proxy string) bool {
	a, aErr := url.Parse(address)
	p, pErr := url.Parse(proxy)
	return aErr == nil && pErr == nil && len(p.Path) > 1 && sameURL(a.Path, p.Path)
}
