// Package workers lists the built-in workers. The packages below it hold one
// worker each, the kit they share, and the adapters for third-party servers.
package workers

import (
	"speedwave/workers/gitlab"
	"speedwave/workers/hostos"
	"speedwave/workers/kit"
	"speedwave/workers/redmine"
)

// Builtins returns the definition of every built-in worker.
func Builtins() []kit.Definition {
	return []kit.Definition{
		redmine.Definition(),
		gitlab.Definition(),
		hostos.Definition(),
	}
}
