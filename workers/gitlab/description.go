package gitlab

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strings"

	"speedwave/workers/kit"
)

// described is the description of a merge request or issue. The version comes
// last, so that a reader whose output was cut does not have it.
type described struct {
	Description string `json:"description"`
	Version     string `json:"description_version"`
}

func describedAs(text string) described {
	sum := sha256.Sum256([]byte(text))
	return described{text, strings.ToLower(base32.StdEncoding.EncodeToString(sum[:5]))}
}

// replaceDescription calls write unless the new description would take away text
// that the caller has not read with the tool getter. GitLab has no such check,
// and shows former descriptions on its paid tiers only.
func replaceDescription[T any](ctx context.Context, g *instance, text *string, version, getter string, read func() (string, error), write func() (T, error)) (none T, err error) {
	if err := refuseQuickActions("description", text); err != nil {
		return none, err
	}
	if text == nil {
		return write()
	}
	if err := g.descriptionTurn.Acquire(ctx, 1); err != nil {
		return none, err
	}
	defer g.descriptionTurn.Release(1)
	current, err := read()
	switch {
	case err != nil:
		return none, err
	case version != "" && version != describedAs(current).Version:
		return none, fmt.Errorf("description_version: nothing was saved, as the description has been edited since; read it again with %s and merge", getter)
	case version == "" && !kit.Keeps(*text, current):
		return none, fmt.Errorf("description: nothing was saved, as the present one has text that yours lacks; read it with %s and pass its description_version", getter)
	}
	return write()
}
