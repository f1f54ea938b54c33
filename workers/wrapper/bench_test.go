package wrapper

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"testing"
)

// BenchmarkCall compares a call through the wrapper with the same bytes sent
// straight down the child's pipes.
func BenchmarkCall(b *testing.B) {
	for _, tool := range []string{"echo", "megabyte"} {
		request := toolCall(tool, "{}")
		b.Run(tool+"/pipes", func(b *testing.B) {
			command := fake("stdio")
			child := exec.CommandContext(b.Context(), command[0], command[1:]...)
			in, _ := child.StdinPipe()
			out, _ := child.StdoutPipe()
			if err := child.Start(); err != nil {
				b.Fatal(err)
			}
			b.Cleanup(func() { _ = child.Wait() })
			lines := bufio.NewReader(out)
			_, _ = lines.ReadString('>') // the banner
			for b.Loop() {
				fmt.Fprintln(in, request)
				_, _ = lines.ReadBytes('\n')
			}
		})
		b.Run(tool+"/wrapped", func(b *testing.B) {
			w := wrap(b, withSecret(b, Options{Command: fake("stdio")}, "key", rand.Text()))
			w.call("echo", "{}")
			b.ReportAllocs()
			for b.Loop() {
				response, err := w.open(b.Context(), http.MethodPost, request)
				if err != nil || response.StatusCode != http.StatusOK {
					b.Fatal(response, err)
				}
				_, _ = io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
		})
	}
}
