package cli

import (
	"bytes"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"speedwave/audit"
	"speedwave/audit/render"
	"speedwave/compose/project"
)

func auditCommand() command {
	return command{
		name: "audit", summary: "read, sum up and verify the record of every call",
		examples: []string{"speedwave audit tail -f", "speedwave audit stats --since 7d"},
		subcommands: []command{
			auditTailCommand(), auditChangesCommand(), auditFindCommand(), auditStatsCommand(), auditReportCommand(), auditVerifyCommand(),
		},
	}
}

// periodFlags are those of every command that reads a stretch of the log.
func periodFlags(more ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{
		projectFlag(),
		&cli.StringFlag{Name: "since", Usage: "start at `TIME`: 90m or 2d ago, 2026-03-02, \"2026-03-02 09:00\" or RFC 3339"},
		&cli.StringFlag{Name: "until", Usage: "end before `TIME`"},
	}, more...)
}

func prunedFlag() cli.Flag {
	return switchFlag("pruned", "accept that the oldest files were deleted on purpose")
}

// inPeriod makes the run of a command with [periodFlags].
func inPeriod(run func(*call, project.Project, audit.Period) error) func(*call) error {
	return inProject(func(c *call, p project.Project) (err error) {
		var period audit.Period
		for name, end := range map[string]*time.Time{"since": &period.Since, "until": &period.Until} {
			if c.flags.IsSet(name) {
				if *end, err = audit.ParseTime(c.flags.String(name), time.Now()); err != nil {
					return c.usage("--%s: %v", name, err)
				}
			}
		}
		if !period.Until.IsZero() && !period.Since.Before(period.Until) {
			return c.usage("--since must be earlier than --until")
		}
		if !c.flags.Bool("follow") {
			endAtOnce()
		}
		return run(c, p, period)
	})
}

// list returns the values of a flag that can be repeated or hold commas.
func (c *call) list(name string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(c.flags.StringSlice(name), " "), ",", " "))
}

var toolTypes = []string{"read", "write", "delete"}

func auditTailCommand() command {
	return command{
		name: "tail", summary: "show the newest records of the hub and the model proxy",
		examples: []string{
			"speedwave audit tail -f",
			"speedwave audit tail --worker gitlab --type write,delete --since 2d",
			"speedwave audit tail --execution 5f2c81",
		},
		flags: periodFlags(
			&cli.IntFlag{Name: "lines", Aliases: []string{"n"}, Value: 20, Base: 10, Usage: "show the last `N` records", DefaultText: "20, or all with --since or --execution"},
			switchFlag("follow", "go on to show new records", "f"),
			&cli.StringSliceFlag{Name: "worker", Usage: "only records about the tools of `WORKER`"},
			&cli.StringSliceFlag{Name: "type", Usage: "only records about tools of `TYPE` read, write or delete"},
			switchFlag("failed", "only failures and denials"),
			switchFlag("setup", "only changes to the set-up, and who made them"),
			&cli.StringFlag{Name: "execution", Usage: "only the script whose id starts with `ID`, in full"},
			jsonFlag(),
		),
		run: inPeriod(auditTail), types: toolTypes,
	}
}

func auditTail(c *call, p project.Project, period audit.Period) error {
	options := render.TailOptions{Last: c.flags.Int("lines"), JSON: c.flags.Bool("json"), Color: hasColor(c.out), Filter: audit.Filter{
		Workers: c.list("worker"), Types: c.list("type"), Failed: c.flags.Bool("failed"), Setup: c.flags.Bool("setup"),
		Execution: strings.ToLower(strings.TrimSpace(c.flags.String("execution"))), Period: period,
	}}
	if options.Last < 0 {
		return c.usage("-n cannot be negative")
	}
	if !c.flags.IsSet("lines") && (c.flags.IsSet("since") || options.Execution != "") {
		options.Last = math.MaxInt
	}
	for _, kind := range options.Types {
		if !slices.Contains(toolTypes, strings.ToLower(kind)) {
			return c.usage("--type: %q is none of read, write and delete", kind)
		}
	}
	if c.flags.Bool("follow") {
		return render.Follow(c.ctx, c.out, p.AuditDir(), options)
	}
	found, err := render.Tail(c.out, p.AuditDir(), options)
	if err == nil && found == 0 && options.Last > 0 {
		c.notef("No matching records in %s.", p.AuditDir())
	}
	return err
}

func auditStatsCommand() command {
	return command{
		name: "stats", summary: "sum up calls, errors, latency, detections and the bytes kept from the model",
		examples: []string{"speedwave audit stats", "speedwave audit stats --since 24h --json"},
		flags:    periodFlags(jsonFlag()),
		run: inPeriod(func(c *call, p project.Project, period audit.Period) error {
			stats, err := render.Summarize(p.AuditDir(), period)
			if err != nil {
				return err
			}
			if c.flags.Bool("json") {
				return c.printJSON(stats)
			}
			return stats.Print(c.out)
		}),
	}
}

func auditReportCommand() command {
	return command{
		name: "report", summary: "write the stats, a timeline and the scripts as one HTML page",
		examples: []string{"speedwave audit report", "speedwave audit report --since 7d -o week.html"},
		flags: periodFlags(prunedFlag(), &cli.StringFlag{
			Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE`, or to stdout for -",
			DefaultText: "<project>-audit.html on a terminal, else stdout",
		}),
		run: inPeriod(auditReport),
	}
}

func auditReport(c *call, p project.Project, period audit.Period) error {
	var page bytes.Buffer
	options := render.ReportOptions{Project: p.Name, Period: period, VerifyOptions: audit.VerifyOptions{Pruned: c.flags.Bool("pruned")}}
	if err := render.WriteReport(&page, p.AuditDir(), options); err != nil {
		return err
	}
	file := c.flags.String("output")
	if file == "" && isTerminal(c.out) {
		file = p.Name + "-audit.html"
	}
	if file == "" || file == "-" {
		_, err := page.WriteTo(c.out)
		return err
	}
	if err := os.WriteFile(file, page.Bytes(), 0o600); err != nil {
		return err
	}
	c.printf("Wrote %s", file)
	return nil
}

func auditVerifyCommand() command {
	return command{
		name: "verify", summary: "name the first record that was edited, removed or reordered",
		about:    "The chain has no key, so whoever can write to the folder can forge it. Keep the last hash elsewhere to pin it.",
		examples: []string{"speedwave audit verify -p acme"},
		flags:    []cli.Flag{projectFlag(), prunedFlag(), jsonFlag()},
		run:      inProject(auditVerify),
	}
}

func auditVerify(c *call, p project.Project) error {
	endAtOnce()
	verdicts, err := audit.Verify(p.AuditDir(), audit.VerifyOptions{Pruned: c.flags.Bool("pruned")})
	if err != nil {
		return err
	}
	if c.flags.Bool("json") {
		err = c.printJSON(verdicts)
	} else {
		for _, verdict := range verdicts {
			c.printf("%v", verdict)
		}
	}
	if slices.ContainsFunc(verdicts, func(v audit.Verdict) bool { return v.Break != nil }) {
		return errors.New("the audit log is not as it was written; keep a copy of " + p.AuditDir() + ", and trust no record from the break on")
	}
	return err
}
