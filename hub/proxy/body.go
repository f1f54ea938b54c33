package proxy

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	// maxBody is twice what Anthropic's API accepts.
	maxBody = 64 << 20
	// maskingRoom bounds the bodies that are read and masked at once, since each
	// is in memory several times meanwhile. Further requests wait for their turn.
	maskingRoom = maxBody + 16<<20
	// sendingRoom bounds the masked bodies, which are kept until their replies end.
	sendingRoom = 256 << 20
	// softMemoryLimit has the collector keep up with both, well within the container's limit.
	softMemoryLimit = 640 << 20
	// uploadTime keeps a client that stalls from holding its room for ever.
	uploadTime = time.Minute
)

var errTooLarge = refusal(http.StatusRequestEntityTooLarge,
	"the body is larger than %d MiB, so it was not sent", maxBody>>20)

// roomFor returns the most that a request's body can come to.
func roomFor(r *http.Request) (int64, error) {
	switch {
	case r.ContentLength > maxBody:
		return 0, errTooLarge
	case r.ContentLength < 0 || r.Header.Get("Content-Encoding") != "":
		return maxBody, nil
	}
	return r.ContentLength, nil
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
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
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if err == nil {
		_, err = body.ReadFrom(io.LimitReader(source, maxBody+1))
	}
	if err != nil {
		return nil, refusal(http.StatusBadRequest, "the body cannot be read, so it was not sent: %v", err)
	}
	if body.Len() > maxBody {
		return nil, errTooLarge
	}
	return body.Bytes(), nil
}
