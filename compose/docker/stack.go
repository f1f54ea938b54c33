package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/pkg/stdcopy"
	"golang.org/x/sync/errgroup"

	"speedwave/compose/model"
	"speedwave/compose/project"
)

// The labels by which `docker compose` knows a stack.
const (
	projectLabel = "com.docker.compose.project"
	serviceLabel = "com.docker.compose.service"
	networkLabel = "com.docker.compose.network"
	hashLabel    = "com.docker.compose.config-hash"
)

// Stack is one project's containers and networks on an engine.
type Stack struct {
	*Engine
	project project.Project
	name    string
}

// Stack returns the place of a project on the engine.
func (e *Engine) Stack(p project.Project) Stack {
	return Stack{Engine: e, project: p, name: model.Name(p.Name)}
}

// containers returns the stack's containers. It refuses to touch a namesake from another SPEEDWAVE_HOME.
func (s Stack) containers(ctx context.Context) ([]container.Summary, error) {
	all, err := s.api.ContainerList(ctx, container.ListOptions{All: true, Filters: s.filter()})
	for _, c := range all {
		if err := s.checkOwner(c.Labels); err != nil {
			return nil, err
		}
	}
	return all, err
}

func (s Stack) networks(ctx context.Context) ([]network.Summary, error) {
	all, err := s.api.NetworkList(ctx, network.ListOptions{Filters: s.filter()})
	for _, n := range all {
		if err := s.checkOwner(n.Labels); err != nil {
			return nil, err
		}
	}
	return all, err
}

func (s Stack) filter() filters.Args {
	return filters.NewArgs(filters.Arg("label", projectLabel+"="+s.name))
}

func (s Stack) checkOwner(labels map[string]string) error {
	if home := labels[model.HomeLabel]; !sameFolder(home, string(s.project.Home)) {
		return fmt.Errorf("the engine already runs a project %s from another home; stop it with `SPEEDWAVE_HOME='%s' speedwave down %[1]s`, or give this project another name", s.project.Name, home)
	}
	return nil
}

// sameFolder sees through links.
func sameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return a == b || (errA == nil && errB == nil && os.SameFile(first, second))
}

// States returns the state of each container, such as "running", by the name of its service in the plan.
func (s Stack) States(ctx context.Context) (map[string]string, error) {
	all, err := s.containers(ctx)
	states := map[string]string{}
	for _, c := range all {
		states[c.Labels[model.ServiceLabel]] = c.State
	}
	return states, err
}

// Down removes the stack's containers and networks.
func (s Stack) Down(ctx context.Context) error {
	containers, err := s.containers(ctx)
	if err != nil {
		return err
	}
	if err := each(ctx, containers, func(ctx context.Context, c container.Summary) error { return s.remove(ctx, c.ID) }); err != nil {
		return err
	}
	networks, err := s.networks(ctx)
	if err != nil {
		return err
	}
	return each(ctx, networks, s.removeNetwork)
}

// remove stops a container gently first, so that the hub can close its audit log.
func (s Stack) remove(ctx context.Context, id string) error {
	_ = s.api.ContainerStop(ctx, id, container.StopOptions{Timeout: new(5)})
	err := s.api.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsConflict(err) { // an interrupted run began to remove it
		gone, failed := s.api.ContainerWait(ctx, id, container.WaitConditionRemoved)
		select {
		case <-gone:
			return nil
		case err = <-failed:
		}
	}
	return ignoreGone(err)
}

func (s Stack) containerName(service string) string { return s.name + "_" + model.ServiceName(service) }

// Log copies the last lines of a service's output to w, or all for a negative number, and with follow what comes after.
func (s Stack) Log(ctx context.Context, service string, last int, follow bool, w io.Writer) error {
	options := container.LogsOptions{ShowStdout: true, ShowStderr: true, Follow: follow}
	if last >= 0 {
		options.Tail = strconv.Itoa(last)
	}
	stream, err := s.api.ContainerLogs(ctx, s.containerName(service), options)
	if err != nil {
		return ignoreGone(err)
	}
	defer stream.Close()
	if _, err = stdcopy.StdCopy(w, w, stream); ctx.Err() != nil {
		return nil
	}
	return err
}

// Exec runs our binary with the given arguments inside a service's container, and returns its output.
func (s Stack) Exec(ctx context.Context, service string, args ...string) (string, error) {
	found, err := s.api.ContainerInspect(ctx, s.containerName(service))
	if err != nil {
		return "", err
	}
	created, err := s.api.ContainerExecCreate(ctx, found.ID, container.ExecOptions{
		Cmd: append(found.Config.Entrypoint, args...), AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return "", err
	}
	attached, err := s.api.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{})
	if err != nil {
		return "", err
	}
	defer attached.Close()
	var output strings.Builder
	_, err = stdcopy.StdCopy(&output, &output, attached.Reader)
	return output.String(), err
}

// each works on several items at once, since the engine takes up to a second for one. When ctx ends it begins no
// more, but lets the others finish: the engine completes an abandoned request anyway, under the next command's feet.
func each[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	var group errgroup.Group
	group.SetLimit(8)
	failures := make([]error, len(items))
	for i, item := range items {
		group.Go(func() error {
			if ctx.Err() == nil {
				failures[i] = work(context.WithoutCancel(ctx), item)
			}
			return nil
		})
	}
	_ = group.Wait()
	return errors.Join(append(failures, ctx.Err())...)
}

func ignoreGone(err error) error {
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}
