package agent

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"time"

	"speedwave/compose/internal/gate"
	"speedwave/compose/internal/route"
)

// maxLoginBody holds a few tokens, and no conversation.
const maxLoginBody = 8 << 10

// A login passes on the requests of a subscription's login. Their hosts also answer prompts, so a tunnel will not do:
// TLS ends here, with a certificate that only this container trusts, and no other request goes on.
type login struct {
	hosts []string
	// authority signed the certificate, and is in PEM.
	authority   string
	certificate tls.Certificate
	routes      *http.ServeMux
}

func newLogin(g *gate.Local, dial route.Dial) (*login, error) {
	l := &login{routes: http.NewServeMux()}
	onward := forwarder(&http.Transport{DialContext: dial, IdleConnTimeout: 30 * time.Second}, func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "https", strings.Split(r.In.Host, ":")[0], ""
	}, nil)
	for _, c := range known {
		for _, pattern := range c.login {
			l.routes.Handle(pattern, http.MaxBytesHandler(onward, maxLoginBody))
			l.hosts = append(l.hosts, pattern[strings.Index(pattern, " ")+1:strings.Index(pattern, "/")])
		}
	}
	l.routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, g.Refuse(r.Host+r.URL.Path, "only a login goes to that host directly").Error(), http.StatusForbidden)
	})

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	from, until := time.Now().Add(-24*time.Hour), time.Now().AddDate(1, 0, 0)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Speedwave"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	server := &x509.Certificate{Subject: pkix.Name{CommonName: "login"}, NotBefore: from, NotAfter: until, DNSNames: l.hosts}
	root, rootErr := x509.CreateCertificate(rand.Reader, authority, authority, key.Public(), key)
	leaf, leafErr := x509.CreateCertificate(rand.Reader, server, authority, key.Public(), key)
	l.authority = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root}))
	l.certificate = tls.Certificate{Certificate: [][]byte{leaf}, PrivateKey: key}
	return l, cmp.Or(rootErr, leafErr)
}

func (l *login) takes(address string) bool {
	host, port, _ := net.SplitHostPort(address)
	return port == "443" && slices.Contains(l.hosts, route.Canonical(host))
}

// serve takes over a tunnel.
func (l *login) serve(w http.ResponseWriter) {
	if conn, err := route.Accept(w); err == nil {
		server := http.Server{Handler: l.routes, ReadHeaderTimeout: time.Minute, ErrorLog: quiet}
		_ = server.Serve(&single{tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{l.certificate}})})
	}
}

// single is a listener with one connection.
type single struct{ conn net.Conn }

func (s *single) Accept() (conn net.Conn, err error) {
	if conn, s.conn = s.conn, nil; conn == nil {
		err = net.ErrClosed
	}
	return conn, err
}

func (*single) Close() error   { return nil }
func (*single) Addr() net.Addr { return nil }
