// Package remote makes a worker of an MCP server that runs elsewhere and wants
// credentials, so that the hub never holds them.
//
// The worker only reads its credentials, afresh for each request. With OAuth,
// the host writes them: Login obtains a grant, and KeepFresh renews it before
// it expires or when the server refuses it. Credentials go to the configured
// origin and nowhere else, and are removed from what comes back. A call is sent
// again only if the server refused its token.
package remote

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/net/http/httpguts"

	"speedwave/hub/mcpwire"
	"speedwave/workers/internal/forward"
	"speedwave/workers/internal/tokens"
	"speedwave/workers/kit"
)

// renewalWait is how long a call waits for the host to renew an expired token,
// as it must after the machine has slept.
const renewalWait = 10 * time.Second

// renewalPause keeps a server that refuses even a fresh token from costing a renewal for each call.
const renewalPause = 10 * time.Second

// Options says which server to call, and with what.
type Options struct {
	// Name is the worker's, for messages that name a command.
	Name string
	// URL may have ${NAME} in its path or query, where that secret goes.
	URL       string
	TokensDir string
	// Headers maps the name of a header to that of the secret that fills it.
	// A secret for Authorization that has no scheme is sent as a bearer token.
	Headers map[string]string
	// PlainHeaders are sent as they are, and are no secrets.
	PlainHeaders map[string]string
	// OAuth sends the token that Login stored in TokensDir.
	OAuth bool
	// NotesDir is a folder in which the worker can ask [KeepFresh] for another token.
	NotesDir string
	Dial     forward.Dial
	Roots    *x509.CertPool // nil for the system's
	Log      zerolog.Logger
}

type worker struct {
	Options
	origin string
	server *forward.Server
	// inVain is when the server last refused a token that was fresh from a renewal, in Unix seconds.
	inVain atomic.Int64
}

// New returns a handler that forwards MCP requests to the server. The config has checked the URL and the headers.
func New(options Options) (http.Handler, error) {
	target, err := url.Parse(options.URL)
	if err != nil {
		return nil, err
	}
	server := forward.NewServer(options.URL, forward.Transport(options.Dial, options.Roots))
	mux := http.NewServeMux()
	mux.Handle("/mcp", &worker{Options: options, origin: mcpwire.Origin(target), server: server})
	return mux, nil
}

func (w *worker) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	credentials, err := w.credentials(request.Context(), nil)
	if err == nil {
		err = w.server.Forward(response, request, credentials)
	}
	if err != nil && request.Context().Err() == nil {
		w.Log.Warn().Err(err).Msg("a request failed")
		mcpwire.NewReply(response).Fail(err)
	}
}

// credentials returns those for one request, with another login than the one that was refused.
func (w *worker) credentials(ctx context.Context, refused *grant) (forward.Credentials, error) {
	credentials := forward.Credentials{Header: http.Header{}}
	for header, value := range w.PlainHeaders {
		credentials.Header.Set(header, value)
	}
	secrets, err := w.fillURL(&credentials)
	if err != nil {
		return credentials, err
	}
	for _, header := range slices.Sorted(maps.Keys(w.Headers)) {
		name := w.Headers[header]
		value, err := tokens.Read(w.TokensDir, w.Name, name)
		if err != nil {
			return credentials, err
		}
		credentials.Fix = tokens.Replace(w.Name, name)
		if !httpguts.ValidHeaderFieldValue(value) {
			return credentials, fmt.Errorf("the secret %s must be one line of text; %s", name, credentials.Fix)
		}
		secret := value
		if strings.EqualFold(header, "Authorization") {
			if _, bare, hasScheme := strings.Cut(value, " "); hasScheme {
				secret = strings.TrimSpace(bare)
			} else {
				value = "Bearer " + value
			}
		}
		secrets = append(secrets, secret)
		credentials.Header.Set(header, value)
	}
	if w.OAuth {
		g, err := w.currentGrant(ctx, refused)
		if err != nil {
			return credentials, fmt.Errorf("%w; run: %s", err, w.loginCommand())
		}
		credentials.Renew = func() (*forward.Credentials, error) { return w.renew(ctx, g, refused != nil) }
		credentials.Widen = func(scope string) string { return "run: " + w.loginCommand() + scopeFlag(g, scope) }
		secrets = append(secrets, g.AccessToken, g.RefreshToken, g.ClientSecret)
		credentials.Header.Set("Authorization", "Bearer "+g.AccessToken)
		credentials.Fix = "run: " + w.loginCommand()
	}
	credentials.Scrubber = kit.NewScrubber(secrets...)
	return credentials, nil
}

// renew has the host replace a login that the server has refused, and waits for that, once for a request.
func (w *worker) renew(ctx context.Context, refused *grant, again bool) (*forward.Credentials, error) {
	if again {
		w.inVain.Store(time.Now().Unix())
	}
	hasRefresher := w.Name != "" && w.NotesDir != "" // one without a name is only being tried
	if again || !hasRefresher || !refused.renewable() || time.Since(time.Unix(w.inVain.Load(), 0)) < renewalPause {
		return nil, nil
	}
	if err := cmp.Or(os.MkdirAll(w.NotesDir, 0o700), os.WriteFile(refused.note(w.NotesDir), nil, 0o600)); err != nil {
		return nil, fmt.Errorf("ask for a new access token: %w", err)
	}
	credentials, err := w.credentials(ctx, refused)
	return &credentials, err
}

// scopeFlag asks for the scopes that a login has and those that it lacks, as the flag replaces them all.
func scopeFlag(g *grant, lacking string) string {
	scopes := slices.Compact(slices.Sorted(slices.Values(slices.Concat(g.Scopes, strings.Fields(lacking)))))
	if lacking == "" || strings.ContainsAny(lacking, "'`") {
		return " --scope SCOPE"
	}
	return " --scope '" + strings.Join(scopes, " ") + "'"
}

var placeholder = regexp.MustCompile(`\$\{([\w-]+)\}`)

// fillURL puts the secrets that the URL refers to in their places, and returns them.
func (w *worker) fillURL(credentials *forward.Credentials) (secrets []string, err error) {
	fill := func(text string, escape func(string) string) string {
		return placeholder.ReplaceAllStringFunc(text, func(use string) string {
			name := placeholder.FindStringSubmatch(use)[1]
			value, readErr := tokens.Read(w.TokensDir, w.Name, name)
			secrets, err = append(secrets, value), cmp.Or(err, readErr)
			credentials.Fix = tokens.Replace(w.Name, name)
			return escape(value)
		})
	}
	path, _, _ := strings.Cut(w.URL, "?")
	if filled := fill(path, url.PathEscape) + fill(w.URL[len(path):], url.QueryEscape); len(secrets) > 0 {
		credentials.URL = filled
	}
	return secrets, err
}

func (w *worker) loginCommand() string { return "speedwave worker login " + cmp.Or(w.Name, "WORKER") }

// currentGrant returns a grant for this server whose access token is in date, and is not the refused one.
func (w *worker) currentGrant(ctx context.Context, refused *grant) (*grant, error) {
	ctx, cancel := context.WithTimeout(ctx, renewalWait)
	defer cancel()
	for {
		g, err := readGrant(w.TokensDir)
		switch {
		case err != nil:
			return nil, err
		case g.Origin != w.origin:
			return nil, needsLogin("the login is for " + g.Origin + ", not " + w.origin)
		case !g.expired() && (refused == nil || !g.Obtained.Equal(refused.Obtained)):
			return g, nil
		case !g.renewable():
			return nil, needsLogin("the login has expired")
		case !mcpwire.Pause(ctx, 50*time.Millisecond):
			return nil, errors.New("the access token is no longer good and could not be renewed yet")
		}
	}
}
