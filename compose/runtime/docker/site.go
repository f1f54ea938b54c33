package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/pkg/stdcopy"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/hub/control"
)

// The labels by which `docker compose` knows a stack.
const (
	projectLabel = "com.docker.compose.project"
	serviceLabel = "com.docker.compose.service"
	networkLabel = "com.docker.compose.network"
	hashLabel    = "com.docker.compose.config-hash"
)

// site is one project's containers and networks on an engine.
type site struct {
	*engine
	project project.Project
	say     runtime.Narrator
	// name is the project's on the engine.
	name string
}

// containers returns the project's containers. It refuses to touch a namesake from another SPEEDWAVE_HOME.
func (s site) containers(ctx context.Context) ([]container.Summary, error) {
	all, err := s.api.ContainerList(ctx, container.ListOptions{All: true, Filters: s.filter()})
	for _, c := range all {
		if err := s.checkOwner(c.Labels); err != nil {
			return nil, err
		}
	}
	return all, err
}

func (s site) networks(ctx context.Context) ([]network.Summary, error) {
	all, err := s.api.NetworkList(ctx, network.ListOptions{Filters: s.filter()})
	for _, n := range all {
		if err := s.checkOwner(n.Labels); err != nil {
			return nil, err
		}
	}
	return all, err
}

func (s site) filter() filters.Args {
	return filters.NewArgs(filters.Arg("label", projectLabel+"="+s.name))
}

func (s site) checkOwner(labels map[string]string) error {
	if home := labels[homeLabel]; !sameFolder(home, string(s.project.Home)) {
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

// addStates adds the state of each container by the name of its service in the plan.
func (s site) addStates(ctx context.Context, states map[string]runtime.State) error {
	all, err := s.containers(ctx)
	// The engine may still be starting the gate for a command that was killed, and binds its ports first.
	isComing := func(c container.Summary) bool {
		return c.Labels[roleLabel] == runtime.Gate && c.State == container.StateCreated
	}
	for began := time.Now(); slices.ContainsFunc(all, isComing) && time.Since(began) < 3*time.Second; {
		time.Sleep(150 * time.Millisecond)
		all, err = s.containers(ctx)
	}
	for _, c := range all {
		state := runtime.State{Phase: c.State}
		for _, port := range c.Ports {
			state.Ports = append(state.Ports, int(port.PublicPort))
		}
		states[c.Labels[roleLabel]] = state
	}
	return err
}

// down removes the project's containers and networks.
func (s site) down(ctx context.Context) error {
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
func (s site) remove(ctx context.Context, id string) error {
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

func (s site) containerName(service string) string { return s.name + "_" + serviceName(service) }

// log copies the last lines of a service's output to w, or all for a negative number, and with follow what comes after.
// A container cannot log its own death, so what the engine knows of that is added.
func (s site) log(ctx context.Context, service string, last int, follow bool, w io.Writer) error {
	options := container.LogsOptions{ShowStdout: true, ShowStderr: true, Follow: follow, Tail: strconv.Itoa(last)}
	for told := (time.Time{}); ; time.Sleep(500 * time.Millisecond) {
		found, err := s.api.ContainerInspect(ctx, s.containerName(service))
		if err != nil {
			return ignoreGone(err)
		}
		endings := s.endings(ctx, service)
		if at, _ := time.Parse(time.RFC3339Nano, found.State.FinishedAt); endings == nil && found.RestartCount > 0 {
			endings = []ending{{control.Ending{Cause: control.Unknown}, at}}
		}
		for _, e := range endings {
			if log := zerolog.New(w); e.at.After(told) {
				told = e.at
				log.Warn().Any("time", e.at).Any(control.EndingField, e.Ending).Msgf("a process ended: %v", e.Ending)
			}
		}
		stream, err := s.api.ContainerLogs(ctx, found.ID, options)
		if err == nil {
			_, err = stdcopy.StdCopy(w, w, stream)
			stream.Close()
		}
		if err != nil || !follow {
			return ignoreGone(err)
		}
		options.Since = time.Now().Format(time.RFC3339Nano) // the engine ends the stream with each run of the container
	}
}

type ending struct {
	control.Ending
	at time.Time
}

// endings reads the engine's latest events, as a container's state loses the cause with the restart.
func (s site) endings(ctx context.Context, service string) (found []ending) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second) // an engine whose clock is behind would wait for Until
	defer cancel()
	options := events.ListOptions{Since: "1", Until: time.Now().Format(time.RFC3339Nano), Filters: s.filter()}
	options.Filters.Add("label", roleLabel+"="+service)
	stream, done := s.api.Events(ctx, options)
	for asked := false; ; { // whether it was told to stop
		select {
		case <-done:
			return found
		case event := <-stream:
			e := ending{control.Ending{Cause: control.Exited}, time.Unix(0, event.TimeNano)}
			e.ExitCode, _ = strconv.Atoi(event.Actor.Attributes["exitCode"])
			last := len(found) - 1
			// The kernel reports one lack of memory many times, and before the end that it causes.
			isShort := last >= 0 && found[last].Child && e.at.Sub(found[last].at) < 2*time.Second
			switch {
			case event.Action == events.ActionStart || event.Actor.Attributes["signal"] == "15":
				asked = event.Action == events.ActionKill
			case event.Action == events.ActionOOM && isShort:
				found[last].at = e.at
			case event.Action == events.ActionOOM:
				found = append(found, ending{control.Ending{Cause: control.OutOfMemory, Child: true}, e.at})
			case event.Action != events.ActionDie || asked:
			case isShort:
				found[last].Child = false // the lack of memory took the whole container
			case e.ExitCode > 128 && e.ExitCode <= 128+64:
				found = append(found, ending{control.EndingOf(syscall.WaitStatus(e.ExitCode - 128)), e.at})
			default:
				found = append(found, e)
			}
		}
	}
}

// exec runs our binary with the given arguments inside a service's container, and returns its output.
func (s site) exec(ctx context.Context, service string, args ...string) (string, error) {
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
