package docker

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
)

// importImage makes an image from the tar stream of a file system.
func (e *engine) importImage(ctx context.Context, ref string, write func(io.Writer) error) error {
	source := pipe(write)
	defer source.Close()
	return follow(e.api.ImageImport(ctx, image.ImportSource{Source: source, SourceName: "-"}, ref, image.ImportOptions{}))
}

// readFile returns a small file of an image, without running anything in it.
func (e *engine) readFile(ctx context.Context, ref, path string) ([]byte, error) {
	created, err := e.api.ContainerCreate(ctx, &container.Config{Image: ref, Cmd: []string{"never-started"}}, nil, nil, nil, "")
	if err != nil {
		return nil, err
	}
	defer func() {
		_ = e.api.ContainerRemove(context.WithoutCancel(ctx), created.ID, container.RemoveOptions{RemoveVolumes: true})
	}()
	stream, _, err := e.api.CopyFromContainer(ctx, created.ID, path)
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
func follow(stream io.ReadCloser, err error) error {
	if err != nil {
		return err
	}
	defer stream.Close()
	var last []string
	for decoder := json.NewDecoder(stream); ; {
		var message struct{ Stream, Error string }
		switch err := decoder.Decode(&message); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case message.Error != "":
			return errors.New(strings.Join(append([]string{message.Error}, last...), "\n"))
		}
		if line := strings.TrimSpace(uncoloured.Replace(message.Stream)); line != "" {
			last = append(last[max(0, len(last)-14):], line)
		}
	}
}
