package gitlab

import (
	"context"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

func pipelineTools() []kit.Tool {
	return []kit.Tool{
		kit.Read("listPipelines", "List a project's CI/CD pipelines (builds), newest first, by branch, commit or status. Child pipelines are in listTriggerJobs.", (*instance).listPipelines),
		kit.Read("getPipeline", "Get a CI pipeline with its status, duration and coverage.", (*instance).getPipeline),
		kit.Read("listTriggerJobs", "List the trigger jobs of a pipeline with the child or downstream pipelines that they started.", (*instance).listTriggerJobs),
		kit.Write("retryPipeline", "Retry (rerun) the failed and cancelled jobs of a CI pipeline.", (*instance).retryPipeline),
	}
}

type pipelineSummary struct {
	ID        int64  `json:"id"`
	ProjectID int64  `json:"project_id,omitempty"`
	Status    string `json:"status"`
	Ref       string `json:"ref"`
	SHA       string `json:"sha"`
	Source    string `json:"source,omitempty"`
	CreatedAt string `json:"created_at,omitempty"`
	WebURL    string `json:"web_url"`
}

func pipelineSummaryOf(p *gl.PipelineInfo) pipelineSummary {
	return pipelineSummary{ID: p.ID, ProjectID: p.ProjectID, Status: p.Status, Ref: p.Ref, SHA: p.SHA, Source: p.Source, CreatedAt: stamp(p.CreatedAt), WebURL: p.WebURL}
}

type pipeline struct {
	pipelineSummary
	User       string `json:"user,omitempty"`
	FinishedAt string `json:"finished_at,omitempty"`
	Duration   int64  `json:"duration,omitempty" jsonschema:"seconds"`
	Coverage   string `json:"coverage,omitempty"`
	YAMLErrors string `json:"yaml_errors,omitempty"`
}

func pipelineOf(p *gl.Pipeline) pipeline {
	return pipeline{
		pipelineSummary: pipelineSummary{ID: p.ID, ProjectID: p.ProjectID, Status: p.Status, Ref: p.Ref, SHA: p.SHA, Source: string(p.Source), CreatedAt: stamp(p.CreatedAt), WebURL: p.WebURL},
		User:            username(p.User), FinishedAt: stamp(p.FinishedAt), Duration: p.Duration, Coverage: p.Coverage, YAMLErrors: p.YamlErrors,
	}
}

// statusFilter is what pipelines and jobs share when they are listed.
type statusFilter struct {
	Status string `json:"status,omitempty" enum:"created,pending,running,success,failed,canceled,skipped,manual"`
	kit.Paging
}

type pipelineQuery struct {
	inProject
	Ref          string `json:"ref,omitempty" jsonschema:"branch or tag"`
	SHA          string `json:"sha,omitempty"`
	UpdatedAfter string `json:"updated_after,omitempty" jsonschema:"ISO 8601"`
	statusFilter
}

func (g *instance) listPipelines(ctx context.Context, in pipelineQuery) ([]pipelineSummary, error) {
	updatedAfter, err := timeArgument("updated_after", in.UpdatedAfter)
	if err != nil {
		return nil, err
	}
	return collect(ctx, in.Paging, pipelineSummaryOf, func(page gl.ListOptions) ([]*gl.PipelineInfo, *gl.Response, error) {
		return g.api.Pipelines.ListProjectPipelines(g.project(in.Project), &gl.ListProjectPipelinesOptions{
			ListOptions: page, Ref: given(in.Ref), SHA: given(in.SHA), Status: given(gl.BuildStateValue(in.Status)), UpdatedAfter: updatedAfter,
		}, gl.WithContext(ctx))
	})
}

type inPipeline struct {
	inProject
	PipelineID int64 `json:"pipeline_id"`
}

func (g *instance) getPipeline(ctx context.Context, in inPipeline) (pipeline, error) {
	return one(pipelineOf)(g.api.Pipelines.GetPipeline(g.project(in.Project), in.PipelineID, gl.WithContext(ctx)))
}

func (g *instance) retryPipeline(ctx context.Context, in inPipeline) (pipeline, error) {
	return one(pipelineOf)(g.api.Pipelines.RetryPipelineBuild(g.project(in.Project), in.PipelineID, gl.WithContext(ctx)))
}

type triggerJob struct {
	ID         int64            `json:"id"`
	Name       string           `json:"name"`
	Status     string           `json:"status"`
	Downstream *pipelineSummary `json:"downstream_pipeline,omitempty"`
}

func (g *instance) listTriggerJobs(ctx context.Context, in jobQuery) ([]triggerJob, error) {
	convert := func(b *gl.Bridge) triggerJob {
		trigger := triggerJob{ID: b.ID, Name: b.Name, Status: b.Status}
		if b.DownstreamPipeline != nil {
			trigger.Downstream = new(pipelineSummaryOf(b.DownstreamPipeline))
		}
		return trigger
	}
	return collect(ctx, in.Paging, convert, func(page gl.ListOptions) ([]*gl.Bridge, *gl.Response, error) {
		//nolint:staticcheck // Deprecated in GitLab 19.2, but older releases have only this route.
		return g.api.Jobs.ListPipelineBridges(g.project(in.Project), in.PipelineID, in.options(page), gl.WithContext(ctx))
	})
}
