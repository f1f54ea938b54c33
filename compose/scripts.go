package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"speedwave/audit"
	"speedwave/compose/project"
	"speedwave/hub/pii"
	"speedwave/hub/sandbox"
	"speedwave/hub/saved"
)

// SaveScript checks and stores a saved script, which a running hub offers on return. For "" it removes the script.
func SaveScript(ctx context.Context, p project.Project, say Narrator, name, code string) error {
	if err := project.CheckName("script", name); err != nil {
		return err
	}
	err := locked(ctx, p, say, func(c *change) error {
		// A script that cannot be read must be replaceable, so the config is read only afterwards.
		if err := errors.Join(c.checkTrust(), checkScript(p, say, code)); err != nil {
			return err
		}
		kept, err := p.SaveScript(name, code)
		if err != nil {
			return err
		}
		if kept != "" {
			say.Step("Keeping the former code in %s", kept)
		} else if code == "" {
			return fmt.Errorf("project %s has no saved script %s; `speedwave script list` shows them", p.Name, name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// Only now does a repository have the edit.
	return locked(ctx, p, say, func(c *change) error { return c.applySaved(ctx) })
}

func checkScript(p project.Project, say Narrator, code string) error {
	if code == "" {
		return nil
	} else if len(code) > sandbox.MaxScriptBytes {
		return fmt.Errorf("the script has %d bytes, and the limit is %d", len(code), sandbox.MaxScriptBytes)
	}
	config, err := p.Config()
	if _, hidden := config.Workers[saved.Service]; hidden {
		return errors.New("a worker is called saved, which hides the saved scripts; add it under another name")
	}
	script, docErr := saved.Parse(code)
	engine, keyErr := pii.Load(p.KeyDir(), config.PII)
	if err := cmp.Or(err, sandbox.Check(code), docErr, keyErr); err != nil {
		return fmt.Errorf("nothing was saved: %w", err)
	}
	for number, line := range strings.Split(engine.AuditText(code), "\n") {
		if strings.Contains(line, ":REDACTED]") {
			return fmt.Errorf("nothing was saved, because line %d holds a secret or the mark of one; a secret belongs to a worker", number+1)
		}
	}
	if script.Description == "" {
		say.Warn("search finds it only by its name; to describe it, begin it with /** What it does. @param {number} week */")
	}
	if p.Source() != "" && pii.HasToken(code) {
		say.Warn("it holds tokens, which open only with your key; for colleagues, make those values its args")
	}
	return nil
}

// ExecutedCode returns the code of the script in the audit log whose id starts so. It is masked as the log is.
func ExecutedCode(p project.Project, id string) (code string, _ error) {
	id, found := strings.ToLower(strings.TrimSpace(id)), 0
	var cut bool
	err := audit.Read(p.AuditDir(), time.Time{}, func(e *audit.Entry) error {
		if e.Event == audit.EventExecute && strings.HasPrefix(e.Execution, id) {
			code, cut, found = e.Code, e.Cut != nil, found+1
		}
		return nil
	})
	switch {
	case err != nil:
		return "", err
	case found != 1:
		return "", fmt.Errorf("%d scripts in the audit log have an id that starts with %s; `speedwave audit tail` shows the ids", found, id)
	case cut:
		return "", errors.New("the audit log has only the start of that script; save it from a file")
	}
	return code, nil
}
