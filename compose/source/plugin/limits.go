package plugin

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/docker/go-units"
)

// The least is what the wrapper and a small server need to start at all.
const (
	minMemory, maxMemory = 32 * units.MiB, 4 * units.GiB
	minCPUs, maxCPUs     = 0.05, 4.0
	minPids, maxPids     = 32, 2048
)

// Limits caps a worker's container. A zero field leaves the default.
type Limits struct {
	// Memory is a size such as "512m" or "1g".
	Memory string  `yaml:"memory,omitempty" json:"memory,omitempty"`
	CPUs   float64 `yaml:"cpus,omitempty" json:"cpus,omitempty"`
	// Pids counts processes and threads.
	Pids int `yaml:"pids,omitempty" json:"pids,omitempty"`
}

// Validate refuses limits that a worker may not have. The error starts with the field's path.
func (l Limits) Validate() error {
	switch memory := l.MemoryBytes(); {
	case l.Memory != "" && memory < minMemory:
		return fmt.Errorf("limits.memory: %q is not a size of at least %s; write it like 512m or 1g", l.Memory, units.BytesSize(minMemory))
	case memory > maxMemory:
		return fmt.Errorf("limits.memory: refused, because %s is more than the %s that a worker may have", l.Memory, units.BytesSize(maxMemory))
	case l.CPUs > maxCPUs:
		return fmt.Errorf("limits.cpus: refused, because %g is more than the %g that a worker may have", l.CPUs, maxCPUs)
	case l.CPUs != 0 && !(l.CPUs >= minCPUs): // also true of NaN
		return fmt.Errorf("limits.cpus: %g must be at least %g", l.CPUs, minCPUs)
	case l.Pids > maxPids:
		return fmt.Errorf("limits.pids: refused, because %d is more than the %d that a worker may have", l.Pids, maxPids)
	case l.Pids != 0 && l.Pids < minPids:
		return fmt.Errorf("limits.pids: %d must be at least %d, since threads count too", l.Pids, minPids)
	}
	return nil
}

// Or returns the limits, with those of defaults in place of the ones that are not set.
func (l Limits) Or(defaults Limits) Limits {
	return Limits{Memory: cmp.Or(l.Memory, defaults.Memory), CPUs: cmp.Or(l.CPUs, defaults.CPUs), Pids: cmp.Or(l.Pids, defaults.Pids)}
}

// String lists the limits that are set, for people.
func (l Limits) String() string {
	var parts []string
	if l.Memory != "" {
		parts = append(parts, l.Memory+" of memory")
	}
	if l.CPUs != 0 {
		parts = append(parts, fmt.Sprint(l.CPUs, " CPUs"))
	}
	if l.Pids != 0 {
		parts = append(parts, fmt.Sprint(l.Pids, " processes"))
	}
	return strings.Join(parts, ", ")
}

// MemoryBytes returns the memory limit, or 0 if it is unset or not a size.
func (l Limits) MemoryBytes() int64 {
	size := strings.TrimSpace(l.Memory)
	if strings.HasSuffix(size, "i") { // as Kubernetes writes it: 512Mi
		size += "B"
	}
	bytes, err := units.RAMInBytes(size)
	if err != nil {
		return 0
	}
	return max(bytes, 0)
}
