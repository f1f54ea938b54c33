package proxy

import (
	"net/http"
	"testing"

	"speedwave/hub/control"
	"speedwave/hub/pii"
)

func TestAnAgentsKeyGoesOnlyToItsProvider(t *testing.T) {
	s := newStack(t, pii.Rules{})
	anthropic, openAI := control.StandIn("ANTHROPIC_API_KEY"), control.StandIn("OPENAI_API_KEY")
	for _, c := range []struct{ path, header, value, lent, want string }{
		{"/v1/messages", "X-Api-Key", anthropic, "ANTHROPIC_API_KEY=a", "a"},
		{"/v1/responses", "Authorization", "Bearer " + openAI, "OPENAI_API_KEY=o=", "Bearer o="},
		{"/v1/responses", "Authorization", "Bearer " + anthropic, "ANTHROPIC_API_KEY=a", "Bearer " + anthropic},
		{"/v1/messages", "X-Api-Key", openAI, "OPENAI_API_KEY=o", openAI},
		{"/v1/messages", "Anthropic-Beta", anthropic, "ANTHROPIC_API_KEY=a", anthropic},
		{"/v1/messages", "Authorization", "Bearer a-login", "ANTHROPIC_API_KEY=a", "Bearer a-login"},
	} {
		s.do(http.MethodPost, s.url+c.path, "{}", c.header, c.value, control.KeyHeader, c.lent)
		if got := s.drain(); len(got) != 1 || got[0].Header.Get(c.header) != c.want || got[0].Header.Get(control.KeyHeader) != "" {
			t.Errorf("%+v: the provider got %v", c, got)
		}
	}
}
