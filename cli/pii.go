package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"speedwave/compose"
	"speedwave/compose/project"
	"speedwave/hub/pii"
	"speedwave/hub/text"
)

func piiCommand() command {
	return command{
		name:     "pii",
		summary:  "mask or reveal personal data and secrets in standard input, or rotate the key",
		examples: []string{"speedwave pii mask < ticket.txt", "speedwave pii reveal < transcript.jsonl"},
		subcommands: []command{{
			name:     "mask",
			summary:  "replace values with the tokens that the model would see",
			about:    "It uses the project's key and the rules in speedwave.yml as they are now, and needs nothing running.\nWhat it found is counted on standard error.",
			examples: []string{"echo 'Call +48 510 070 899' | speedwave pii mask", "speedwave pii mask -p acme < export.json"},
			flags:    []cli.Flag{projectFlag()},
			run:      inProject(func(c *call, p project.Project) error { return c.filter(p, (*pii.Engine).MaskFile) }),
		}, {
			name:     "reveal",
			summary:  "replace tokens with their values, secrets included",
			about:    "A token that is damaged or belongs to another project stays as it is, and the exit code is 1.",
			examples: []string{"speedwave audit tail | speedwave pii reveal", "speedwave pii reveal -p acme < transcript.jsonl"},
			flags:    []cli.Flag{projectFlag()},
			run:      inProject(func(c *call, p project.Project) error { return c.filter(p, (*pii.Engine).RevealFile) }),
		}, {
			name:     "rotate",
			summary:  "seal new tokens with a new key",
			about:    "The earlier keys stay in the keyring, so their tokens still open. Nothing has to restart.",
			examples: []string{"speedwave pii rotate -p acme"},
			flags:    []cli.Flag{projectFlag()},
			run:      inProject(rotateKey),
		}},
	}
}

func rotateKey(c *call, p project.Project) error {
	if err := compose.RotateKey(c.ctx, p, c); err != nil {
		return err
	}
	c.notef("%s has a new key, and earlier tokens still open. If you keep a backup of %s, renew it.",
		p.Name, pii.KeyFile(p.KeyDir()))
	return nil
}

// maxFilterInput bounds what is held in memory: a value's label may stand lines before it.
const maxFilterInput = 256 << 20

func (c *call) filter(p project.Project, apply func(*pii.Engine, string, *pii.Tally) (string, error)) error {
	endAtOnce()
	config, err := p.Config()
	if err != nil {
		return err
	}
	engine, err := pii.Load(p.KeyDir(), config.PII)
	if err != nil {
		return err
	}
	if isTerminal(c.in) {
		c.notef("Type or paste the text, then press Ctrl-D.")
	}
	input, err := text.ReadAll(c.in, maxFilterInput)
	if err != nil {
		return fmt.Errorf("the input: %w", err)
	}
	var tally pii.Tally
	output, err := apply(engine, string(input), &tally)
	if isTerminal(c.out) {
		output = text.EscapeLines(output)
	}
	if _, err := io.WriteString(c.out, output); err != nil {
		return err
	}
	for _, n := range tally.Counts() {
		c.notef("%s: %d %s", n.Category, n.Count, n.Action)
	}
	if errors.Is(err, pii.ErrDamaged) {
		return fmt.Errorf("some tokens were left as they are, because they are damaged or do not belong to project %s", p.Name)
	}
	return err
}
