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
)

// consent sends the user to the page at address. It returns what they bring back to the listener, with a code.
func (o LoginOptions) consent(ctx context.Context, listener net.Listener, address string) (url.Values, error) {
	page, err := url.Parse(address)
	if err != nil || !safeToOpen(page) {
		return nil, errors.New("its login page is not an https address")
	}
	answers := make(chan url.Values, 1)
	server := &http.Server{Handler: callbackPage(page.Query().Get("state"), answers), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	o.Open(address)
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case answer := <-answers:
		if answer.Get("code") == "" {
			return nil, fmt.Errorf("access was not granted: %s %s", answer.Get("error"), answer.Get("error_description"))
		}
		return answer, nil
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
