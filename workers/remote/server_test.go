package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// Server is a loopback MCP server that wants credentials, with its own authorization server. It is as strict as the
// specification lets a server be: PKCE, exact redirect URLs and the resource are checked, access tokens expire, and a
// refresh token is good for one use. Its one tool, whoami, echoes the caller's Authorization header.
type Server struct {
	// URL is the MCP endpoint.
	URL string
	// Key is a bearer token that is always accepted.
	Key string

	issuer   string
	lifetime time.Duration

	mu      sync.Mutex
	clients map[string]client
	codes   map[string]url.Values
	access  map[string]time.Time
	refresh map[string]bool
	state   State
}

type client struct{ secret, redirect string }

// State is what a test can read and change.
type State struct {
	// Refreshes counts tokens given for a refresh token, and Refusals those denied.
	Refreshes, Refusals int
	// Scope is what the last login asked for.
	Scope string
	// Outage makes the token endpoint answer 503, and NoRegistration hides
	// the registration endpoint.
	Outage, NoRegistration bool
	// Resource and Issuer replace what the resource metadata says.
	Resource, Issuer string
	// Challenge, if set, is the answer to every request with a good token, as a 401 or, if it is about scope, a 403.
	Challenge string
}

// newServer starts a server whose access tokens last for lifetime, in whole seconds.
func newServer(t testing.TB, lifetime time.Duration) *Server {
	s := &Server{
		Key: rand.Text(), lifetime: lifetime,
		clients: map[string]client{}, codes: map[string]url.Values{}, access: map[string]time.Time{}, refresh: map[string]bool{},
	}
	authority := http.NewServeMux()
	authority.HandleFunc("GET /.well-known/oauth-authorization-server", s.locked(s.describe))
	authority.HandleFunc("GET /.well-known/oauth-authorization-server/other", s.locked(s.describe))
	authority.HandleFunc("POST /register", s.locked(s.enrol))
	authority.HandleFunc("GET /authorize", s.locked(s.authorize))
	authority.HandleFunc("POST /token", s.locked(s.token))
	resource := http.NewServeMux()
	resource.Handle("/mcp", s.guarded(tools()))
	resource.HandleFunc("GET /metadata", func(w http.ResponseWriter, _ *http.Request) {
		state := s.State()
		reply(w, http.StatusOK, oauthex.ProtectedResourceMetadata{
			Resource: cmp.Or(state.Resource, s.URL), AuthorizationServers: []string{cmp.Or(state.Issuer, s.issuer)},
			ScopesSupported: []string{"read"},
		})
	})
	first, second := httptest.NewServer(authority), httptest.NewServer(resource)
	t.Cleanup(func() { first.Close(); second.CloseClientConnections(); second.Close() })
	s.issuer, s.URL = first.URL, second.URL+"/mcp"
	return s
}

// Change calls change with the state, and returns the result.
func (s *Server) Change(change func(*State)) State {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.state)
	return s.state
}

// State returns the state.
func (s *Server) State() State { return s.Change(func(*State) {}) }

// AddClient registers a client by hand.
func (s *Server) AddClient(id, secret, redirect string) {
	s.Change(func(*State) { s.clients[id] = client{secret, redirect} })
}

// Revoke ends every login.
func (s *Server) Revoke() {
	s.Change(func(*State) { clear(s.access); clear(s.refresh) })
}

// consent plays a user who opens page and agrees.
func consent(page string) {
	if response, err := http.Get(page); err == nil {
		response.Body.Close()
	}
}

func tools() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "remote"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "whoami", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, func(_ context.Context, r *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "you are " + r.Extra.Header.Get("Authorization")}}}, nil, nil
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}

func (s *Server) guarded(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		s.mu.Lock()
		valid := isBearer && (token == s.Key || time.Now().Before(s.access[token]))
		s.mu.Unlock()
		if !valid {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="", resource_metadata="%s/metadata"`, strings.TrimSuffix(s.URL, "/mcp")))
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		if challenge := s.State().Challenge; challenge != "" {
			w.Header().Set("WWW-Authenticate", challenge)
			w.WriteHeader(map[bool]int{true: http.StatusForbidden, false: http.StatusUnauthorized}[strings.Contains(challenge, "scope")])
			return
		}
		next.ServeHTTP(w, r)
	}
}

func (s *Server) locked(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { s.Change(func(*State) { next(w, r) }) }
}

func (s *Server) describe(w http.ResponseWriter, _ *http.Request) {
	meta := oauthex.AuthServerMeta{
		Issuer: s.issuer, AuthorizationEndpoint: s.issuer + "/authorize", TokenEndpoint: s.issuer + "/token",
		ResponseTypesSupported: []string{"code"}, CodeChallengeMethodsSupported: []string{"S256"},
		ScopesSupported: []string{"read", "write", "offline_access"}, TokenEndpointAuthMethodsSupported: []string{"none", "client_secret_basic"},
	}
	if !s.state.NoRegistration {
		meta.RegistrationEndpoint = s.issuer + "/register"
	}
	reply(w, http.StatusOK, meta)
}

func (s *Server) enrol(w http.ResponseWriter, r *http.Request) {
	var asked oauthex.ClientRegistrationMetadata
	if json.NewDecoder(r.Body).Decode(&asked) != nil || len(asked.RedirectURIs) != 1 || !slices.Contains(asked.GrantTypes, "refresh_token") {
		reply(w, http.StatusBadRequest, map[string]string{"error": "invalid_client_metadata"})
		return
	}
	id := rand.Text()
	s.clients[id] = client{redirect: asked.RedirectURIs[0]}
	reply(w, http.StatusCreated, &oauthex.ClientRegistrationResponse{ClientID: id, ClientRegistrationMetadata: asked})
}

func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	asked := r.URL.Query()
	redirect := s.clients[asked.Get("client_id")].redirect
	if redirect == "" || asked.Get("redirect_uri") != redirect {
		http.Error(w, "unknown client", http.StatusBadRequest)
		return
	}
	code := rand.Text()
	s.codes[code], s.state.Scope = asked, asked.Get("scope")
	http.Redirect(w, r, redirect+"?"+url.Values{"code": {code}, "state": {asked.Get("state")}, "iss": {s.issuer}}.Encode(), http.StatusFound)
}

func (s *Server) token(w http.ResponseWriter, r *http.Request) {
	if s.state.Outage {
		http.Error(w, "back soon", http.StatusServiceUnavailable)
		return
	}
	if problem := s.redeem(r); problem != "" {
		s.state.Refusals++
		reply(w, http.StatusBadRequest, map[string]string{"error": problem})
		return
	}
	token := oauth2.Token{AccessToken: rand.Text(), RefreshToken: rand.Text(), TokenType: "bearer", ExpiresIn: int64(s.lifetime.Seconds())}
	s.access[token.AccessToken], s.refresh[token.RefreshToken] = time.Now().Add(s.lifetime), true
	reply(w, http.StatusOK, token)
}

// redeem spends the request's code or refresh token, or says what is wrong with it.
func (s *Server) redeem(r *http.Request) (problem string) {
	id, secret, isBasic := r.BasicAuth()
	if !isBasic {
		id = r.FormValue("client_id")
	}
	if known, ok := s.clients[id]; !ok || known.secret != secret {
		return "invalid_client"
	}
	if r.FormValue("resource") != cmp.Or(s.state.Resource, s.URL) {
		return "invalid_target"
	}
	asked := s.codes[r.FormValue("code")]
	delete(s.codes, r.FormValue("code"))
	switch kind, refresh := r.FormValue("grant_type"), r.FormValue("refresh_token"); {
	case kind == "refresh_token" && s.refresh[refresh]:
		delete(s.refresh, refresh)
		s.state.Refreshes++
	case kind != "authorization_code", asked.Get("resource") != cmp.Or(s.state.Resource, s.URL),
		asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")):
		return "invalid_grant"
	}
	return ""
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
