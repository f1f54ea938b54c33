package plugin

import (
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

// Validate refuses limits that a worker may not have. The error starts with
// the field's name.
func (l Limits) Validate() error {
	switch memory := l.MemoryBytes(); {
	case l.Memory != "" && memory < minMemory:
		return fmt.Errorf("memory: %q is not a size of at least %s; write it like 512m or 1g", l.Memory, units.BytesSize(minMemory))
	case memory > maxMemory:
		return fmt.Errorf("memory: refused, because %s is more than the %s that a worker may have", l.Memory, units.BytesSize(maxMemory))
	case l.CPUs > maxCPUs:
		return fmt.Errorf("cpus: refused, because %g is more than the %g that a worker may have", l.CPUs, maxCPUs)
	case l.CPUs != 0 && !(l.CPUs >= minCPUs): // also true of NaN
		return fmt.Errorf("cpus: %g must be at least %g", l.CPUs, minCPUs)
	case l.Pids > maxPids:
		return fmt.Errorf("pids: refused, because %d is more than the %d that a worker may have", l.Pids, maxPids)
	case l.Pids != 0 && l.Pids < minPids:
		return fmt.Errorf("pids: %d must be at least %d, since threads count too", l.Pids, minPids)
	}
	return nil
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
