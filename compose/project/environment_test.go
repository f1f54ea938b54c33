package project

import (
	"slices"
	"testing"
)

func TestTheHostsProcessesLearnTheWayOutButNoSecret(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"DOCKER_HOST", "ssh://me@build", "ssh://me@build"},
		{"REQUESTS_CA_BUNDLE", "/etc/ca.pem", "/etc/ca.pem"},
		{"PATH", "/opt/node@22/bin:/bin", "/opt/node@22/bin:/bin"},
		{"http_proxy", "http://me:p@ss@proxy:3128", "http://proxy:3128"},
		{"ALL_PROXY", "me:pass@proxy:1080", "proxy:1080"},
		{"GOPROXY", "https://one,https://token@two", "https://one,https://two"},
		{"DOCKER_PASSWORD", "x", ""},
		{"NPM_CONFIG__AUTHTOKEN", "x", ""},
		{"SSH_AUTH_SOCK", "x", ""},
	} {
		t.Setenv(c.name, c.value)
		env := HostEnv()
		if c.want == "" && slices.Contains(env, c.name+"=x") || c.want != "" && !slices.Contains(env, c.name+"="+c.want) {
			t.Errorf("%s=%s does not arrive as %q", c.name, c.value, c.want)
		}
	}
}
