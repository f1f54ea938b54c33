package docker

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"golang.org/x/net/http2"
	"google.golang.org/protobuf/encoding/protowire"

	"speedwave/compose/runtime"
)

// importImage makes an image from the tar stream of a file system.
func (e *engine) importImage(ctx context.Context, ref string, write func(io.Writer) error) error {
	source := pipe(write)
	defer source.Close()
	stream, err := e.api.ImageImport(ctx, image.ImportSource{Source: source, SourceName: "-"}, ref, image.ImportOptions{})
	return follow(stream, err, runtime.Silence{})
}

// lookInto returns a container in which to read an image's files without running anything, and its removal.
func (e *engine) lookInto(ctx context.Context, ref string) (id string, remove func(), err error) {
	created, err := e.api.ContainerCreate(ctx, &container.Config{Image: ref, Cmd: []string{"never-started"}}, nil, nil, nil, "")
	return created.ID, func() {
		_ = e.api.ContainerRemove(context.WithoutCancel(ctx), created.ID, container.RemoveOptions{RemoveVolumes: true})
	}, err
}

// hasProgram reports whether an image has a program in one of the usual folders.
func (e *engine) hasProgram(ctx context.Context, ref, name string) bool {
	id, remove, err := e.lookInto(ctx, ref)
	defer remove()
	return err == nil && slices.ContainsFunc([]string{"/usr/local/bin/", "/usr/bin/"}, func(folder string) bool {
		_, err := e.api.ContainerStatPath(ctx, id, folder+name)
		return err == nil
	})
}

// readFile returns a small file of an image.
func (e *engine) readFile(ctx context.Context, ref, path string) ([]byte, error) {
	id, remove, err := e.lookInto(ctx, ref)
	if err != nil {
		return nil, err
	}
	defer remove()
	stream, _, err := e.api.CopyFromContainer(ctx, id, path)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	archive := tar.NewReader(stream)
	if _, err := archive.Next(); err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(archive, 4<<20))
}

func pipe(write func(io.Writer) error) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(write(writer)) }()
	return reader
}

// uncoloured takes off the red in which the engine wraps what a build step prints to stderr.
var uncoloured = strings.NewReplacer("\x1b[91m", "", "\x1b[0m", "")

// follow reads the engine's progress messages to their end, where a failure is reported, not in the status.
func follow(stream io.ReadCloser, err error, progress runtime.Narrator) error {
	if err != nil {
		return err
	}
	defer stream.Close()
	var last []string
	for decoder := json.NewDecoder(stream); ; {
		var message struct {
			Stream, Error string
			ID, Status    string                   // of a layer that is pulled
			ErrorDetail   struct{ Message string } // takes the place of Error from API 1.48 on
			Aux           json.RawMessage
		}
		switch err := decoder.Decode(&message); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case message.Error+message.ErrorDetail.Message != "":
			last = slices.Insert(last, 0, cmp.Or(message.ErrorDetail.Message, message.Error))
			return errors.New(strings.Join(last, "\n"))
		}
		if trace := []byte(nil); json.Unmarshal(message.Aux, &trace) == nil {
			message.Stream = protoText(trace, 3, 4) // logs and msg in BuildKit's StatusResponse
		}
		if line := strings.TrimSpace(uncoloured.Replace(message.Stream)); line != "" {
			last = append(last[max(0, len(last)-14):], line)
			progress.Step("  %s", line)
		} else if strings.HasSuffix(message.Status, " complete") {
			progress.Step("  %s: %s", message.ID, message.Status)
		}
	}
}

// useBuildKit chooses BuildKit for a build, if the engine has it, as the legacy builder refuses RUN --mount.
// BuildKit pulls an image only for a client that holds a session, over which it asks for logins in gRPC. This one
// passes the health check and implements nothing else, so pulls are anonymous.
func (e *engine) useBuildKit(ctx context.Context, options *build.ImageBuildOptions) (end func() error) {
	id := rand.Text()
	conn, err := e.api.DialHijack(ctx, "/session", "h2c", http.Header{"X-Docker-Expose-Session-Uuid": {id}})
	if err != nil {
		return func() error { return nil }
	}
	options.Version, options.SessionID = build.BuilderBuildKit, id
	answer := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/grpc")
		if r.URL.Path != "/grpc.health.v1.Health/Check" {
			w.Header().Set("Grpc-Status", "12") // unimplemented
			return
		}
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
		_, _ = w.Write([]byte{0, 0, 0, 0, 2, 8, 1}) // one frame that says SERVING
	}
	//nolint:staticcheck // net/http serves only a listener
	go new(http2.Server).ServeConn(conn, &http2.ServeConnOpts{Handler: http.HandlerFunc(answer)})
	return conn.Close
}

// protoText returns the contents of the fields at a path of numbers in a protocol buffer.
func protoText(message []byte, path ...protowire.Number) (text string) {
	for len(path) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return text
		}
		if number == path[0] && kind == protowire.BytesType {
			field, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			text += protoText(field, path[1:]...)
		}
		message = message[size:]
	}
	return string(message)
}
