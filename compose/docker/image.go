package docker

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
)

// Image is what we use of an image on the engine.
type Image struct {
	ID              string
	Entrypoint, Cmd []string
}

// Image looks an image up on the engine. It returns nil if there is none of that name.
func (e *Engine) Image(ctx context.Context, ref string) (*Image, error) {
	found, err := e.api.ImageInspect(ctx, ref)
	if errdefs.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("image %s: %w", ref, err)
	}
	result := &Image{ID: found.ID}
	if found.Config != nil {
		result.Entrypoint, result.Cmd = found.Config.Entrypoint, found.Config.Cmd
	}
	return result, nil
}

// Import makes an image from the tar stream of a file system.
func (e *Engine) Import(ctx context.Context, ref string, write func(io.Writer) error) error {
	source := pipe(write)
	defer source.Close()
	return follow(e.api.ImageImport(ctx, image.ImportSource{Source: source, SourceName: "-"}, ref, image.ImportOptions{}))
}

// Pull fetches a public image.
func (e *Engine) Pull(ctx context.Context, ref string) error {
	if err := follow(e.api.ImagePull(ctx, ref, image.PullOptions{})); err != nil {
		return fmt.Errorf("pulling %s: %w; if it needs a login, run `docker pull %[1]s` first", ref, err)
	}
	return nil
}

// BuildOptions are the inputs of a build besides its files.
type BuildOptions struct {
	Args map[string]*string
	// OnHostNetwork lets the build reach a registry on the host's loopback.
	OnHostNetwork bool
}

// Build makes an image from the tar stream of a folder with a Dockerfile.
func (e *Engine) Build(ctx context.Context, ref string, options BuildOptions, write func(io.Writer) error) error {
	source := pipe(write)
	defer source.Close()
	request := build.ImageBuildOptions{Tags: []string{ref}, Remove: true, ForceRemove: true, BuildArgs: options.Args}
	if options.OnHostNetwork {
		request.NetworkMode = "host"
	}
	response, err := e.api.ImageBuild(ctx, source, request)
	return follow(response.Body, err)
}

// Tag gives an image another name.
func (e *Engine) Tag(ctx context.Context, ref, name string) error {
	return e.api.ImageTag(ctx, ref, name)
}

// Untag removes a name, and the image with its last one, unless a container uses it.
func (e *Engine) Untag(ctx context.Context, ref string) {
	_, _ = e.api.ImageRemove(ctx, ref, image.RemoveOptions{PruneChildren: true})
}

// ReadFile returns a small file of an image, without running anything in it.
func (e *Engine) ReadFile(ctx context.Context, ref, path string) ([]byte, error) {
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
