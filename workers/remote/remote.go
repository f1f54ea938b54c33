// Package remote makes a worker of an MCP server that runs elsewhere and wants
// credentials, so that the hub never holds them.
//
// The worker only reads its credentials, afresh for each request. With OAuth,
// the host writes them: Login obtains a grant, and KeepFresh renews it before
// it expires. Credentials go to the configured origin and nowhere else, are
// removed from what comes back, and no call is sent twice.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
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
	Dial  func(ctx context.Context, network, address string) (net.Conn, error)
	Log   zerolog.Logger
}

type worker struct {
	Options
	origin string
	server *forward.Server
}

// New returns a handler that forwards MCP requests at /mcp to the server.
func New(options Options) (http.Handler, error) {
	target, err := parseURL(options.URL)
	if err != nil {
		return nil, err
	}
	for header := range options.Headers {
		if !httpguts.ValidHeaderFieldName(header) {
			return nil, fmt.Errorf("headers: %q is not the name of a header", header)
		}
		if options.OAuth && strings.EqualFold(header, "Authorization") {
			return nil, errors.New("headers.Authorization: OAuth fills this header; use one of the two")
		}
	}
	mux := http.NewServeMux()
	mux.Handle("/mcp", &worker{Options: options, origin: forward.Origin(target), server: forward.NewServer(target.String(), forward.Transport(options.Dial))})
	return mux, nil
}

func parseURL(text string) (*url.URL, error) {
	target, err := url.Parse(strings.TrimSpace(text))
	if err != nil || (target.Scheme != "http" && target.Scheme != "https") || target.Host == "" {
		return nil, errors.New("url: must be a whole address, such as https://mcp.example.com/mcp")
	}
	if target.User != nil {
		return nil, errors.New("url: holds a user or password; give it as a secret for the Authorization header")
	}
	return target, nil
}

func (w *worker) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	credentials, err := w.credentials(request.Context())
	if err == nil {
		err = w.server.Forward(response, request, credentials)
	}
	if err != nil && request.Context().Err() == nil {
		w.Log.Warn().Err(err).Msg("a request failed")
		mcpwire.NewReply(response).Fail(err)
	}
}

func (w *worker) credentials(ctx context.Context) (forward.Credentials, error) {
	credentials := forward.Credentials{Header: http.Header{}, Fix: "run: " + w.loginCommand()}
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
		g, err := w.currentGrant(ctx)
		if err != nil {
			return credentials, fmt.Errorf("%w; run: %s", err, w.loginCommand())
		}
		secrets = append(secrets, g.AccessToken, g.RefreshToken, g.ClientSecret)
		credentials.Header.Set("Authorization", "Bearer "+g.AccessToken)
		credentials.Fix = "run: " + w.loginCommand()
	}
	credentials.Scrubber = kit.NewScrubber(secrets...)
	return credentials, nil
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

// currentGrant returns a grant for this server whose access token is in date.
func (w *worker) currentGrant(ctx context.Context) (*grant, error) {
	ctx, cancel := context.WithTimeout(ctx, renewalWait)
	defer cancel()
	for {
		g, err := readGrant(w.TokensDir)
		switch {
		case err != nil:
			return nil, err
		case g.Origin != w.origin:
			return nil, fmt.Errorf("the login is for %s, not %s", g.Origin, w.origin)
		case !g.expired():
			return g, nil
		case !g.renewable():
			return nil, errors.New("the login has expired")
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return nil, errors.New("the access token has expired and could not be renewed yet")
		}
	}
}
