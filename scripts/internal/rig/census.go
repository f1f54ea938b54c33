package rig

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/prometheus/procfs"

	"speedwave/compose/runtime"
	"speedwave/compose/runtime/docker"
	"speedwave/compose/runtime/local"
)

// Two kinds of process belong to no service of the project's plan.
const (
	Supervisor = "supervisor"
	// Stray runs a program of the rig, but has lost its parent.
	Stray = "stray"
)

// Census is what a project consists of at one moment.
type Census struct {
	// Services has the processes of each service, parents before their children.
	Services   map[string][]procfs.Proc
	Containers int
}

// Census finds the project's processes: those that its supervisor and its
// containers run, with their descendants.
func (s *Stack) Census(ctx context.Context) (Census, error) {
	roots, containers, err := s.containers(ctx)
	if err != nil {
		return Census{}, err
	}
	supervised, _ := local.New(s.Project, runtime.Silence{}).States(ctx)
	all, err := procfs.AllProcs()
	if err != nil {
		return Census{}, err
	}
	byPID, parent, children := map[int]procfs.Proc{}, map[int]int{}, map[int][]int{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil { // or it has just ended
			byPID[process.PID], parent[process.PID] = process, stat.PPID
			children[stat.PPID] = append(children[stat.PPID], process.PID)
		}
	}
	for service, state := range supervised {
		if supervisor, alive := parent[state.PID]; alive {
			roots[state.PID], roots[supervisor] = service, Supervisor
		}
	}

	census := Census{Services: map[string][]procfs.Proc{}, Containers: containers}
	var claim func(service string, pid int)
	claim = func(service string, pid int) {
		if process, unclaimed := byPID[pid]; unclaimed {
			delete(byPID, pid)
			census.Services[service] = append(census.Services[service], process)
		}
		for _, child := range children[pid] {
			if roots[child] == "" {
				claim(service, child)
			}
		}
	}
	for pid, service := range roots {
		claim(service, pid)
	}
	for pid, process := range byPID {
		if program, _ := process.Executable(); strings.HasPrefix(program, s.rig.Dir+"/") && parent[pid] != os.Getpid() {
			census.Services[Stray] = append(census.Services[Stray], process)
		}
	}
	return census, nil
}

// containers returns the service of each container's first process, and counts stopped containers too.
func (s *Stack) containers(ctx context.Context) (services map[int]string, count int, err error) {
	services = map[int]string{}
	if s.Runtime != docker.Name {
		return services, 0, nil
	}
	ids, err := output(exec.CommandContext(ctx, "docker", "ps", "--all", "--quiet", "--filter", "label=dev.speedwave.home="+string(s.Home)))
	if err != nil || len(ids) == 0 {
		return services, 0, err
	}
	args := []string{"inspect", "--format", `{{.State.Pid}} {{index .Config.Labels "dev.speedwave.service"}}`}
	lines, err := output(exec.CommandContext(ctx, "docker", append(args, strings.Fields(string(ids))...)...))
	for line := range strings.Lines(string(lines)) {
		var pid int
		var service string
		if _, _ = fmt.Sscan(line, &pid, &service); pid != 0 {
			services[pid] = service
		}
		count++
	}
	return services, count, err
}

// Usage is what some processes hold.
type Usage struct {
	Processes, Descriptors int
	// PSS counts shared pages in part, so it moves with what else runs. Anonymous
	// is heaps and stacks, swapped out or not. Both are in bytes.
	PSS, Anonymous uint64
}

// Usage adds up the processes of a service. It fails if one has ended since the census.
func (c Census) Usage(service string) (Usage, error) {
	var total Usage
	for _, process := range c.Services[service] {
		total.Processes++
		if stat, err := process.Stat(); err == nil && stat.State == "Z" {
			continue // it holds nothing but its place
		}
		descriptors, errDescriptors := process.FileDescriptorsLen()
		status, errStatus := process.NewStatus()
		pages, errPages := process.ProcSMapsRollup()
		if err := cmp.Or(errDescriptors, errStatus, errPages); err != nil {
			return total, err
		}
		total.Descriptors += descriptors
		total.Anonymous += status.RssAnon + status.VmSwap
		total.PSS += pages.Pss
	}
	return total, nil
}
