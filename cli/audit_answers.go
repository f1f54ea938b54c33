package cli

import (
	"strings"

	"speedwave/audit"
	"speedwave/audit/render"
	"speedwave/compose/project"
	"speedwave/hub/pii"
)

func (c *call) listing(period audit.Period) render.Listing {
	return render.Listing{Period: period, JSON: c.flags.Bool("json"), Color: hasColor(c.out), Note: func(note string) { c.notef("%s", note) }}
}

func auditChangesCommand() command {
	return command{
		name: "changes", summary: "list each WRITE and DELETE that was sent, by script, with its outcome",
		about:    "A call marked UNKNOWN may or may not have been carried out. --json prints one object per line.",
		examples: []string{"speedwave audit changes --since yesterday"},
		flags:    periodFlags(jsonFlag()),
		run: inPeriod(func(c *call, p project.Project, period audit.Period) error {
			found, err := render.Changes(c.out, p.AuditDir(), c.listing(period))
			if err == nil && found == 0 {
				c.notef("No WRITE or DELETE call is on record.")
			}
			return err
		}),
	}
}

func auditFindCommand() command {
	return command{
		name: "find", args: "<value>", minArgs: 1, maxArgs: -1,
		summary: "say whether and when a value reached the model, as a token or in clear",
		about: "It searches what was recorded under `audit: {content: true}`, and names the periods that were not.\n" +
			"Letter case, accents and the grouping of digits do not matter. --json prints one object per line.",
		examples: []string{"speedwave audit find kim@acme.example", "speedwave audit find 'Project Kestrel' --since 30d --json"},
		flags:    periodFlags(jsonFlag()),
		run:      inPeriod(auditFind),
	}
}

func auditFind(c *call, p project.Project, period audit.Period) error {
	engine, err := pii.Load(p.KeyDir(), pii.Rules{}) // only the key counts
	if err != nil {
		return err
	}
	value := strings.Join(c.args, " ")
	if _, err := engine.NewFinder(value); err != nil {
		return err
	}
	found, err := render.Find(c.out, p.AuditDir(), c.listing(period), func() render.Forms {
		finder, _ := engine.NewFinder(value)
		return finder.Forms
	})
	if err == nil && found == 0 {
		c.notef("No recorded content holds it.")
	}
	c.notef("This cannot look for secrets, which the log never holds, nor into images, or at what went past the hub and the proxy.")
	return err
}
