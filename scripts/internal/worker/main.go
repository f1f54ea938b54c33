// Command worker is the MCP server behind the hub in the soak and the
// benchmarks. It is written without the SDK and does next to nothing, so that a
// direct call is as cheap a baseline as there can be.
//
// It speaks stdio, or with -http serves the listener that it inherits as
// descriptor 3: its tools at /mcp, and a generated service at /generated/N/mcp.
// Either way it ends when its input does.
package main

import (
	"bufio"
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	"speedwave/hub/mcpwire"
)

func main() {
	overHTTP := flag.Bool("http", false, "serve HTTP on descriptor 3")
	ledger := flag.String("ledger", os.DevNull, "append the arguments of each write to `FILE`")
	flag.Parse()
	file, err := os.OpenFile(*ledger, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		log.Fatal(err)
	}
	s := server{tools: tools, ledger: file, key: os.Getenv("MOCK_KEY")}
	if !*overHTTP {
		log.Print("starting with the key ", s.key) // for the product to scrub
		s.serveStdio()
		return
	}

	listener, err := net.FileListener(os.NewFile(3, "listener"))
	if err != nil {
		log.Fatal(err)
	}
	routes := http.NewServeMux()
	routes.Handle("POST /mcp", s)
	routes.HandleFunc("POST /generated/{n}/mcp", func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.ParseUint(r.PathValue("n"), 10, 64)
		server{tools: generated(n)}.ServeHTTP(w, r)
	})
	go func() { log.Fatal((&http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}).Serve(listener)) }()
	_, _ = io.Copy(io.Discard, os.Stdin)
}

type server struct {
	tools  []tool
	ledger io.Writer
	key    string
}

func (s server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, unread := io.ReadAll(r.Body)
	req, err := mcpwire.Decode(body)
	if err := cmp.Or(unread, err); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if req.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	s.key = r.Header.Get("Authorization")
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(s.answer(req))
}

func (s server) serveStdio() {
	var writing sync.Mutex
	input := bufio.NewScanner(os.Stdin)
	for input.Buffer(nil, 1<<30); input.Scan(); {
		if req, err := mcpwire.Decode(bytes.Clone(input.Bytes())); err == nil && req.ID != nil {
			go func() {
				line := append(s.answer(req), '\n')
				writing.Lock()
				defer writing.Unlock()
				_, _ = os.Stdout.Write(line)
			}()
		}
	}
}

func (s server) answer(req mcpwire.Message) []byte {
	var result []byte
	switch req.Method {
	case "initialize":
		result = []byte(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"mock","version":"1"}}`)
	case "ping":
		result = []byte(`{}`)
	case "tools/list":
		result = fmt.Appendf(nil, `{"tools":%s}`, mcpwire.JSON(s.tools))
	case "tools/call":
		result = s.call(req.Params)
	default:
		return mcpwire.Refusal(req.ID, mcpwire.CodeMethodNotFound, "method not found").Encode()
	}
	return mcpwire.Message{ID: req.ID, Result: result}.Encode()
}
