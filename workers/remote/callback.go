package remote

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
)

// callback is the loopback page that the browser returns to.
type callback struct {
	url      string
	open     func(url string)
	listener net.Listener

	// opened is set once the user was sent off, asking for resource.
	opened   bool
	resource string
}

func listenForCallback(port int, open func(string)) (*callback, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("wait for the browser: %w; choose another --callback-port", err)
	}
	return &callback{url: "http://" + listener.Addr().String() + "/callback", open: open, listener: listener}, nil
}

func (c *callback) close() { c.listener.Close() }

// fetch sends the user to the consent page and returns the code they come back with.
func (c *callback) fetch(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
	page, err := url.Parse(args.URL)
	if err != nil || !safeToOpen(page) {
		return nil, errors.New("its login page is not an https address")
	}
	c.opened, c.resource = true, page.Query().Get("resource")
	answers := make(chan url.Values, 1)
	server := &http.Server{Handler: callbackPage(page.Query().Get("state"), answers), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(c.listener) }()
	defer server.Close()

	c.open(args.URL)
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case answer := <-answers:
		if answer.Get("code") == "" {
			return nil, fmt.Errorf("access was not granted: %s %s", answer.Get("error"), answer.Get("error_description"))
		}
		return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
	}
}

// safeToOpen matters because the system's opener starts a program for any scheme.
func safeToOpen(page *url.URL) bool {
	address, _ := netip.ParseAddr(page.Hostname())
	return page.Scheme == "https" || (page.Scheme == "http" && (address.IsLoopback() || page.Hostname() == "localhost"))
}

// callbackPage ignores a visit without the right state, so that a stale tab or
// another site can neither finish the login nor spoil it.
func callbackPage(state string, answers chan<- url.Values) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer := r.URL.Query()
		if r.URL.Path != "/callback" || subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(state)) != 1 {
			http.Error(w, "This is not the login that Speedwave is waiting for.", http.StatusBadRequest)
			return
		}
		const text = "Speedwave has the answer. Close this tab and return to the terminal.\n"
		// The page must be out in full before the answer closes the server.
		w.Header().Set("Content-Length", strconv.Itoa(len(text)))
		_, _ = fmt.Fprint(w, text)
		_ = http.NewResponseController(w).Flush()
		select {
		case answers <- answer:
		default:
		}
	}
}
