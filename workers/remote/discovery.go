package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"speedwave/hub/mcpwire"
)

const maxMetadata = 1 << 20

// discovery is where to log in to a server, and what to ask for.
type discovery struct {
	resource  string
	scopes    []string
	authority *oauthex.AuthServerMeta
	// guessed starts a message with the reason why the authority's endpoints are only the usual ones, if they are.
	guessed string
}

// discover follows RFC 9728 and RFC 8414. A server without metadata is its own authority, as in MCP 2025-03-26.
func discover(ctx context.Context, client *http.Client, target *url.URL) (discovery, error) {
	// A ping without credentials brings the 401 that says where to log in.
	ping := mcpwire.Message{ID: []byte("1"), Method: "ping"}
	refusal, err := ask(ctx, client, http.MethodPost, target.String(), ping.Encode())
	if err != nil {
		return discovery{}, fmt.Errorf("cannot reach it: %w", err)
	}
	refusal.Body.Close()
	challenge := mcpwire.ComplaintOf(refusal.Header, nil)
	origin := mcpwire.Origin(target)
	found := discovery{resource: origin + target.EscapedPath(), scopes: strings.Fields(challenge.Param("scope"))}
	issuer, wellKnown := origin, origin+"/.well-known/oauth-protected-resource"
	var unread, foreign error
	for _, at := range []string{challenge.Param("resource_metadata"), wellKnown + target.EscapedPath(), wellKnown} {
		if at == "" {
			continue
		}
		meta, err := readMetadata(ctx, client, at)
		if unread = cmp.Or(unread, err); err != nil {
			continue
		}
		if !covers(meta.Resource, target) {
			foreign = fmt.Errorf("its resource metadata is for %q, which is not the worker's URL; "+
				"if that is the server, add it under that URL", meta.Resource)
			continue
		}
		if len(found.scopes) == 0 {
			found.scopes = meta.ScopesSupported
		}
		// RFC 8414 drops a last slash, and RFC 9728 lets a server name no authority.
		found.resource, issuer = meta.Resource, strings.TrimSuffix(append(meta.AuthorizationServers, origin)[0], "/")
		unread, foreign = nil, nil
		break
	}
	if foreign != nil {
		return found, foreign
	}
	if found.authority, err = auth.GetAuthServerMetadata(ctx, issuer, client); err != nil {
		return found, fmt.Errorf("read the metadata of the authorization server %s: %w", issuer, err)
	} else if found.authority == nil {
		found.authority = &oauthex.AuthServerMeta{
			Issuer: issuer, AuthorizationEndpoint: issuer + "/authorize",
			TokenEndpoint: issuer + "/token", RegistrationEndpoint: issuer + "/register",
		}
		if found.guessed = issuer + " publishes no OAuth metadata, and "; unread != nil {
			found.guessed = fmt.Sprintf("its resource metadata is not usable (%v), and ", unread)
		}
	}
	return found, nil
}

func ask(ctx context.Context, client *http.Client, method, address string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil || method == http.MethodGet && !safeToOpen(request.URL) {
		return nil, errors.New("it is not at an https address")
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {mcpwire.Accept}}
	response, _, err := mcpwire.Send(client.Do, request)
	return response, err
}

func readMetadata(ctx context.Context, c *http.Client, at string) (meta oauthex.ProtectedResourceMetadata, _ error) {
	response, err := ask(ctx, c, http.MethodGet, at, nil)
	if err != nil {
		return meta, err
	}
	defer response.Body.Close()
	body, err := mcpwire.ReadBody(response, maxMetadata)
	if err == nil && (response.StatusCode/100 != 2 || json.Unmarshal(body, &meta) != nil || meta.Resource == "") {
		err = fmt.Errorf("%s answered %s, and named no resource", response.Request.URL.Host, response.Status)
	}
	return meta, err
}

// covers reports whether a resource is the server at target, or a part of its origin that holds it. RFC 9728 asks for
// the very same URL, but servers differ in a last slash, the query or the case of the host, and many name their origin.
func covers(resource string, target *url.URL) bool {
	named, err := url.Parse(resource)
	origin := func(u *url.URL) string {
		return strings.TrimSuffix(mcpwire.Origin(u), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	}
	return err == nil && origin(named) == origin(target) &&
		strings.HasPrefix(target.Path+"/", strings.TrimSuffix(named.Path, "/")+"/")
}
