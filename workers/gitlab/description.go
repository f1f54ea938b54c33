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

// checkDescription fails if a new description would take away text that the caller has not read. GitLab has no such
// check, and shows former descriptions on its paid tiers only.
func (g *instance) checkDescription(ctx context.Context, to target, text, version string) error {
	switch current, err := get[described](ctx, g, to.path, nil); {
	case err != nil:
		return err
	case version != "" && version != describedAs(current.Description).Version:
		return fmt.Errorf("description_version: nothing was saved, as the description has been edited since; read it again with %s and merge", to.getter)
	case version == "" && !kit.Keeps(text, current.Description):
		return fmt.Errorf("description: nothing was saved, as the present one has text that yours lacks; read it with %s and pass its description_version", to.getter)
	}
	return nil
}
