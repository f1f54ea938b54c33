package main

import (
	"context"
	"fmt"
	"time"

	"speedwave/compose/plan"
)

// idleTime is long enough for the hub to end spare sandbox children and give memory back.
const idleTime = 6 * time.Second

// memory measures a project with one built-in worker, idle after some work.
func (b *bench) memory(ctx context.Context) error {
	stack, err := b.rig.Up(ctx, b.runtime)
	if err != nil {
		return err
	}
	if err := stack.AddRedmine(ctx); err != nil {
		return err
	}
	const work = `const ids = await redmine.listIssueIds({project: "speedwave"});
		return (await Promise.all(ids.slice(0, 3).map((id) => redmine.getIssue({id})))).length`
	use := script(stack.Client(), work, "3")
	for range 20 {
		if err := use(ctx); err != nil {
			return err
		}
	}
	time.Sleep(idleTime)

	census, err := stack.Census(ctx)
	if err != nil {
		return err
	}
	for _, c := range []struct {
		name, service string
		most          float64
	}{
		{"idle hub with its sandbox pool", plan.Hub, 45},
		{"idle built-in worker", plan.WorkerService("redmine"), 20},
	} {
		usage, err := census.Usage(c.service)
		if err != nil {
			return err
		}
		if usage.Processes == 0 {
			return fmt.Errorf("found no process of %s", c.service)
		}
		b.report(c.name, float64(usage.PSS)/1e6, c.most, " MB", fmt.Sprintf("PSS; processes: %d", usage.Processes))
	}
	return nil
}
