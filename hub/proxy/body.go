package proxy

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"speedwave/hub/budget"
	"speedwave/hub/proxy/internal/format"
)

const (
	// maxBody is twice what Anthropic's API accepts.
	maxBody = 64 << 20
	// memoryPool leaves room in the container for one largest request beside it.
	memoryPool = 192 << 20
	// A body is held as it is read, decoded, masked and with aliases. Afterwards it is held once, with its values.
	maskingCopies, sendingCopies = 5, 2
	// nodeCost is what one member or item of a body takes while it is masked.
	nodeCost = 200
	// softMemoryLimit has the collector keep up, well within the container's limit.
	softMemoryLimit = 640 << 20
	// uploadTime keeps a client that stalls from holding its room for ever.
	uploadTime = time.Minute
)

var errTooLarge = refusal(http.StatusRequestEntityTooLarge,
	"the body is larger than %d MiB, so it was not sent", maxBody>>20)

var errNoRoom = refusal(http.StatusServiceUnavailable, "nothing was sent: %v", budget.ErrBusy)

// treeCost is the most that the nodes of a body take. Commas in its texts count too, as telling would take a parse.
func treeCost(body []byte) int {
	return nodeCost * min(bytes.Count(body, []byte(","))+bytes.Count(body, []byte("{")), format.MaxNodes)
}

// readBody has the share grow as the body arrives, so that an upload that stalls holds up no other.
func readBody(w http.ResponseWriter, r *http.Request, share *budget.Share) ([]byte, error) {
	if r.ContentLength > maxBody {
		return nil, errTooLarge
	}
	// The server lifts the deadline when the body ends, so it does not bound the reply.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadTime)) // fails only without a connection
	var source io.Reader = r.Body
	var err error
	switch strings.ToLower(strings.Join(r.Header.Values("Content-Encoding"), ",")) {
	case "", "identity":
	case "gzip":
		source, err = gzip.NewReader(r.Body)
	default:
		return nil, refusal(http.StatusUnsupportedMediaType,
			"the body cannot be scanned, so it was not sent; send it uncompressed or with gzip")
	}
	var body []byte
	if err == nil {
		body, err = io.ReadAll(budget.Reader(io.NopCloser(io.LimitReader(source, maxBody+1)), func(n int) error {
			return share.Grow(r.Context(), maskingCopies*n)
		}))
	}
	switch {
	case errors.Is(err, budget.ErrBusy):
		return nil, errNoRoom
	case err != nil:
		return nil, refusal(http.StatusBadRequest, "the body cannot be read, so it was not sent: %v", err)
	case len(body) > maxBody:
		return nil, errTooLarge
	}
	return body, nil
}
