package compose

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// bypasses are the variables with which Claude Code talks to another provider, past the proxy.
var bypasses = []string{"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"}

// ClientEnv starts the project if it or its proxy is down, and returns env changed so that a model client uses the project's proxy.
func (s Stack) ClientEnv(ctx context.Context, env []string) ([]string, error) {
	proxyAnswers := func() bool {
		ctx, cancel := context.WithTimeout(ctx, answerTimeout)
		defer cancel()
		state, err := s.Project.State()
		return err == nil && proxyHealth(ctx, state) == nil
	}
	if _, err := s.ensure(ctx, proxyAnswers); err != nil {
		return nil, err
	}
	proxyURL, err := s.Project.ProxyURL()
	if err != nil {
		return nil, err
	}
	state, err := s.Project.State()
	if err != nil {
		return nil, err
	}
	old := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		old[name] = value
	}
	if had := strings.TrimRight(old["ANTHROPIC_BASE_URL"], "/"); had != "" && had != proxyURL && had != state.ProviderURL {
		s.Say.Warn("ANTHROPIC_BASE_URL is replaced, and the proxy sends to %s; to change that, run `speedwave up %s --provider-url URL`", state.ProviderURL, s.Project.Name)
	}
	for _, name := range bypasses {
		if old[name] != "" && old[name] != "0" {
			s.Say.Warn("%s is set, so Claude Code will not use the proxy and nothing that it sends is masked", name)
		}
	}

	set := map[string]string{"ANTHROPIC_BASE_URL": proxyURL, "SPEEDWAVE_PROJECT": s.Project.Name}
	// Otherwise a client may hand its unmasked request for 127.0.0.1 to the company's proxy.
	if cmp.Or(old["HTTPS_PROXY"], old["https_proxy"], old["HTTP_PROXY"], old["http_proxy"]) != "" {
		except := strings.TrimPrefix(cmp.Or(old["no_proxy"], old["NO_PROXY"])+",127.0.0.1", ",")
		set["NO_PROXY"], set["no_proxy"] = except, except
	}
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return set[name] != ""
	})
	for name, value := range set {
		env = append(env, name+"="+value)
	}
	return env, nil
}
