package gitlab

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

type job struct {
	ID            int64   `json:"id"`
	Name          string  `json:"name"`
	Stage         string  `json:"stage"`
	Status        string  `json:"status"`
	FailureReason string  `json:"failure_reason,omitempty"`
	AllowFailure  bool    `json:"allow_failure"`
	PipelineID    int64   `json:"pipeline_id"`
	Ref           string  `json:"ref"`
	FinishedAt    moment  `json:"finished_at,omitempty"`
	Duration      float64 `json:"duration,omitempty" jsonschema:"seconds"`
	Artifacts     []name  `json:"artifacts,omitempty" jsonschema:"their types, such as archive or junit"`
	WebURL        string  `json:"web_url"`
}

// A jobRecord is a job as GitLab sends it.
type jobRecord struct {
	job
	Pipeline pipelineSummary
}

func (j jobRecord) result() job {
	j.PipelineID = j.Pipeline.ID
	return j.job
}

type jobQuery struct {
	inPipeline
	statusFilter
}

func (g *instance) listJobs(ctx context.Context, in jobQuery) ([]job, error) {
	path := g.at(in.inProject, "/pipelines/%d/jobs", in.PipelineID)
	jobs, err := list[jobRecord](ctx, g, path, filters{Status: in.Status}, in.Paging)
	return kit.Each(jobs, jobRecord.result), err
}

type inJob struct {
	inProject
	JobID int64 `json:"job_id"`
}

func (g *instance) getJob(ctx context.Context, in inJob) (job, error) {
	found, err := get[jobRecord](ctx, g, g.at(in.inProject, "/jobs/%d", in.JobID), nil)
	return found.result(), err
}

func (g *instance) retryJob(ctx context.Context, in inJob) (job, error) {
	started, err := send[jobRecord](ctx, g, http.MethodPost, g.at(in.inProject, "/jobs/%d/retry", in.JobID), nil)
	return started.result(), err
}

type logQuery struct {
	inJob
	Lines int `json:"lines,omitempty" minimum:"1" jsonschema:"default 200"`
}

func (g *instance) getJobLog(ctx context.Context, in logQuery) (jobLog, error) {
	var end tail
	if err := g.download(kit.Streamed(ctx), g.at(in.inProject, "/jobs/%d/trace", in.JobID), nil, &end); err != nil {
		return jobLog{}, err
	}
	return end.log(cmp.Or(in.Lines, 200)), nil
}

type artifact struct {
	Path string `json:"path"`
	Size uint64 `json:"size"`
}

type artifactQuery struct {
	inJob
	kit.Paging
}

func (g *instance) listArtifacts(ctx context.Context, in artifactQuery) ([]artifact, error) {
	var data bytes.Buffer
	if err := g.download(ctx, g.at(in.inProject, "/jobs/%d/artifacts", in.JobID), nil, &data); err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(bytes.NewReader(data.Bytes()), int64(data.Len()))
	if err != nil {
		return nil, fmt.Errorf("the artifacts of job %d cannot be read: %w", in.JobID, err)
	}
	var files []artifact
	for _, file := range archive.File {
		if !file.FileInfo().IsDir() {
			files = append(files, artifact{file.Name, file.UncompressedSize64})
		}
	}
	return kit.Cut(in.Paging, files)
}

type artifactFile struct {
	inJob
	excerpt
}

func (g *instance) getArtifactFile(ctx context.Context, in artifactFile) (file, error) {
	path, err := gl.PathEscapeFileName(in.path())
	if err != nil {
		return file{}, fmt.Errorf("path: %w", err)
	}
	var data bytes.Buffer
	if err := g.download(ctx, g.at(in.inProject, "/jobs/%d/artifacts/", in.JobID)+path, nil, &data); err != nil {
		return file{}, err
	}
	return in.of(data.Bytes())
}
