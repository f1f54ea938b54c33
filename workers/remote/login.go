package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"speedwave/hub/mcpwire"
	"speedwave/workers/internal/forward"
	"speedwave/workers/kit"

	"speedwave/hub/text"
)

// LoginOptions says where to log in, and how to reach the user.
type LoginOptions struct {
	// URL is the MCP server's.
	URL string
	// ClientID and ClientSecret are those of a client registered by hand.
	// Without them, one is registered on the spot.
	ClientID, ClientSecret string
	// Scopes replace those that the server suggests.
	Scopes []string
	// CallbackPort fixes the port in http://127.0.0.1:PORT/callback.
	CallbackPort int
	// Open sends the user to the page where they consent.
	Open func(url string)
	// Store writes one file into the worker's TokensDir, atomically.
	Store func(name string, value []byte) error
	Dial  func(ctx context.Context, network, address string) (net.Conn, error)
}

// Login finds the server's authorization server, has the user consent in a
// browser, and stores the grant. It waits for the user until ctx ends.
func Login(ctx context.Context, options LoginOptions) error {
	target, err := parseURL(options.URL)
	if err != nil {
		return err
	}
	client := oauthClient(options.Dial)
	defer client.CloseIdleConnections()
	challenge, err := provoke(ctx, client, target.String())
	if err != nil {
		return err
	}
	defer challenge.Body.Close()
	callback, err := listenForCallback(options.CallbackPort, options.Open)
	if err != nil {
		return err
	}
	defer callback.close()

	var obtained *grant
	config := options.handlerConfig(callback)
	config.Client = client
	config.NewTokenSource = func(_ context.Context, c *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		obtained = grant{
			Version: grantVersion, Origin: forward.Origin(target), Resource: callback.resource, TokenURL: c.Endpoint.TokenURL,
			ClientID: c.ClientID, ClientSecret: c.ClientSecret, ClientAuth: clientAuthNames[c.Endpoint.AuthStyle],
		}.with(token)
		return oauth2.StaticTokenSource(token), nil
	}
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return err
	}
	if err := handler.Authorize(ctx, &http.Request{URL: target}, challenge); err != nil {
		if ctx.Err() != nil {
			return fmt.Errorf("the login was not completed: %w", context.Cause(ctx))
		}
		reason := brief(kit.NewScrubber(options.ClientSecret).Text(err.Error()))
		if !callback.opened && options.ClientID == "" {
			reason += "; if the server does not register clients by itself, register one with the redirect URL " +
				"http://127.0.0.1:PORT/callback and pass --client-id and --callback-port"
		}
		return fmt.Errorf("log in to %s: %s", target.Host, reason)
	}
	return obtained.save(options.Store)
}

func (o LoginOptions) handlerConfig(callback *callback) *auth.AuthorizationCodeHandlerConfig {
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL:              callback.url,
		AuthorizationCodeFetcher: callback.fetch,
		RequestRefreshToken:      true,
		// An issuer that is sent is still compared.
		AcceptUnadvertisedIss: true,
	}
	if len(o.Scopes) > 0 {
		config.ScopeFilter = func([]string) []string { return o.Scopes }
	}
	if o.ClientID == "" {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName:              "Speedwave",
			RedirectURIs:            []string{callback.url},
			GrantTypes:              []string{"authorization_code", "refresh_token"},
			ResponseTypes:           []string{"code"},
			TokenEndpointAuthMethod: "none",
		}}
		return config
	}
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: o.ClientID}
	if o.ClientSecret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: o.ClientSecret}
	}
	return config
}

// provoke sends a ping without credentials, for the 401 that says where to log
// in. Whatever else comes back, discovery goes on at the well-known paths.
func provoke(ctx context.Context, client *http.Client, target string) (*http.Response, error) {
	ping := mcpwire.Message{ID: []byte("1"), Method: "ping"}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(ping.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", mcpwire.Accept)
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w", request.URL.Host, errors.Unwrap(err))
	}
	response.Body.Close()
	return &http.Response{StatusCode: http.StatusUnauthorized, Header: response.Header, Body: http.NoBody}, nil
}

// oauthClient follows no redirect to another origin with a code or token in hand.
func oauthClient(dial forward.Dial) *http.Client {
	return &http.Client{
		Transport: forward.Transport(dial),
		Timeout:   30 * time.Second,
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			discovery := via[0].Method == http.MethodGet && next.URL.Scheme == "https"
			if len(via) > 5 || (!discovery && forward.Origin(next.URL) != forward.Origin(via[0].URL)) {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

// brief makes one printable line of a server's words, which may be a whole page.
func brief(words string) string { return text.Escape(text.Abridge(words, 300)) }
