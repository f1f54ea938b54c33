// Package proxy stands between an AI client and a model's provider. It masks
// every request and restores the tokens in replies. This package is the transport
// and its limits; each API that it speaks is a package under internal.
//
// It masks a request by that request alone, so the same history gives the same
// bytes and the provider's prompt cache keeps working. Between requests it keeps
// only recent aliases of tokens, in memory. It stores no API key: the client's
// headers pass through. It fails closed: a body goes to the provider only after
// all of it has been scanned and the request is in the audit log, and a path
// whose bodies it does not know is refused.
package proxy

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"speedwave/audit"
	"speedwave/hub/budget"
	"speedwave/hub/control"
	"speedwave/hub/pii"
	"speedwave/hub/proxy/internal/anthropic"
	"speedwave/hub/proxy/internal/format"
	"speedwave/hub/proxy/internal/openai/chat"
	"speedwave/hub/proxy/internal/openai/responses"
	"speedwave/hub/text"
)

// Options configure a Proxy.
type Options struct {
	// ConfigFile holds a control.ProxyConfig as JSON. It is read again when it changes.
	ConfigFile string
	KeyDir     string
	AuditDir   string
	// Dial connects to the provider. Nil means a plain dial.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	Log  zerolog.Logger
}

// A Proxy is the handler of a project's proxy URL.
type Proxy struct {
	config    *control.Reloader[settings]
	transport *http.Transport
	audit     *audit.Writer
	memory    *budget.Budget
	aliases   pii.RecentAliases
	recorded  recordedParts
	log       zerolog.Logger
}

// New returns a proxy, or an error if its config, key or audit log is unusable.
func New(opts Options) (*Proxy, error) {
	p := &Proxy{
		config: control.NewReloader(opts.ConfigFile, opts.prepare, pii.KeyFile(opts.KeyDir)),
		// No time limit on replies: a model may think for minutes, and the client can cancel.
		transport: &http.Transport{
			DialContext:         opts.Dial,
			ForceAttemptHTTP2:   true,
			TLSHandshakeTimeout: 15 * time.Second,
			IdleConnTimeout:     time.Minute,
			MaxIdleConnsPerHost: 16,
		},
		memory: budget.New(memoryPool),
		log:    opts.Log,
	}
	_, err := p.config.Current()
	if err != nil {
		return nil, err
	}
	budget.SoftLimit(softMemoryLimit)
	if p.audit, err = audit.Open(opts.AuditDir, audit.Proxy); err != nil {
		return nil, err
	}
	return p, nil
}

// Close releases the audit log and idle connections.
func (p *Proxy) Close() error {
	p.transport.CloseIdleConnections()
	return p.audit.Close()
}

// A provider is an API that the proxy speaks, and the flag of `up` that says where a project has it.
type provider struct {
	format.Format
	flag string
}

const anthropicFlag, openAIFlag = "--provider-url", "--openai-url"

// providers is the table of formats.
var providers = []provider{{anthropic.Messages{}, anthropicFlag}, {responses.API, openAIFlag}, {chat.API, openAIFlag}}

// oneModel matches the path of a model, which is treated as the list of them is.
var oneModel = text.Pattern(`^(/v1/models)(/\w[\w.:-]*){1,2}$`)

// route finds the provider of a request: the first that knows its path, counted from the first with the client's flag.
// For an unknown path it returns that one, in whose format the request is refused.
func route(method, path, flag string) (provider, format.Route) {
	own := slices.IndexFunc(providers, func(p provider) bool { return p.flag == flag })
	for _, p := range slices.Concat(providers[own:], providers[:own]) {
		if found := p.Routes()[method+" "+oneModel().ReplaceAllString(path, "$1")]; found != format.Unknown {
			return p, found
		}
	}
	return providers[own], format.Unknown
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method := r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	segment, path, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	settings, err := p.config.Current()
	x := exchange{Proxy: p, settings: settings, path: "/" + strings.Trim(path, "/")}
	x.provider, x.route = route(method, x.path, settings.flagFor(r.Header))
	switch {
	case err != nil:
		p.log.Error().Err(err).Msg("refusing requests until the config is usable")
		x.refuse(w, errUnusable)
	case method == http.MethodGet && r.URL.Path == "/healthz":
	case !control.TokenMatches(segment, settings.config.PathHash):
		x.refuse(w, errWrongURL)
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"): // at this status Codex falls back on HTTP
		x.refuse(w, refusal(http.StatusUpgradeRequired, "it does not scan WebSockets; send the request over HTTP"))
	case x.route == format.Unknown:
		served := map[string]format.Route{}
		for _, p := range providers {
			maps.Copy(served, p.Routes())
		}
		x.refuse(w, refusal(http.StatusNotFound,
			"nothing was sent, because it serves only %s", strings.Join(slices.Sorted(maps.Keys(served)), ", ")))
	case x.route != format.Probe:
		x.serve(w, r)
	}
}

var (
	errUnusable = refusal(http.StatusServiceUnavailable,
		"its rules or key are unusable, so nothing was sent; `speedwave up` shows why")
	errWrongURL = refusal(http.StatusNotFound,
		"this is not the project's proxy URL; `speedwave run -- COMMAND` sets the right one")
)

func refusal(status int, message string, args ...any) format.Refusal {
	return format.Refusal{Status: status, Message: fmt.Sprintf(message, args...)}
}
