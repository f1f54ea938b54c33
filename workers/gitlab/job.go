package gitlab

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

func jobTools() []kit.Tool {
	return []kit.Tool{
		kit.Read("listJobs", "List the jobs of a CI pipeline, such as the failed ones; of a retried job, the last run. Trigger jobs are in listTriggerJobs.", (*instance).listJobs),
		kit.Read("getJob", "Get a CI job with its status, failure reason and kinds of artifact.", (*instance).getJob),
		kit.Read("getJobLog", "Get the last lines of a CI job's log (trace, output) as plain text, to see why a build or test failed.", (*instance).getJobLog).WithTimeout(2 * time.Minute),
		kit.Write("retryJob", "Retry (rerun) one CI job. Returns the new job.", (*instance).retryJob),
		kit.Read("listArtifacts", "List the files in a CI job's artifacts archive, if that is at most 32 MiB.", (*instance).listArtifacts).WithTimeout(2 * time.Minute),
		kit.Read("getArtifactFile", "Download one text file, such as a test report, from a CI job's artifacts.", (*instance).getArtifactFile),
	}
}

type job struct {
	ID            int64    `json:"id"`
	Name          string   `json:"name"`
	Stage         string   `json:"stage"`
	Status        string   `json:"status"`
	FailureReason string   `json:"failure_reason,omitempty"`
	AllowFailure  bool     `json:"allow_failure"`
	PipelineID    int64    `json:"pipeline_id"`
	Ref           string   `json:"ref"`
	FinishedAt    string   `json:"finished_at,omitempty"`
	Duration      float64  `json:"duration,omitempty" jsonschema:"seconds"`
	Artifacts     []string `json:"artifacts,omitempty" jsonschema:"their types, such as archive or junit"`
	WebURL        string   `json:"web_url"`
}

func jobOf(j *gl.Job) job {
	return job{
		ID: j.ID, Name: j.Name, Stage: j.Stage, Status: j.Status, FailureReason: j.FailureReason, AllowFailure: j.AllowFailure,
		PipelineID: j.Pipeline.ID, Ref: j.Ref, FinishedAt: stamp(j.FinishedAt), Duration: j.Duration, WebURL: j.WebURL,
		Artifacts: kit.Each(j.Artifacts, func(a gl.JobArtifact) string { return a.FileType }),
	}
}

type jobQuery struct {
	inPipeline
	statusFilter
}

func (q jobQuery) options(page gl.ListOptions) *gl.ListJobsOptions {
	options := &gl.ListJobsOptions{ListOptions: page}
	if q.Status != "" {
		options.Scope = &[]gl.BuildStateValue{gl.BuildStateValue(q.Status)}
	}
	return options
}

func (g *instance) listJobs(ctx context.Context, in jobQuery) ([]job, error) {
	return collect(ctx, in.Paging, jobOf, func(page gl.ListOptions) ([]*gl.Job, *gl.Response, error) {
		return g.api.Jobs.ListPipelineJobs(g.project(in.Project), in.PipelineID, in.options(page), gl.WithContext(ctx))
	})
}

type inJob struct {
	inProject
	JobID int64 `json:"job_id"`
}

func (g *instance) getJob(ctx context.Context, in inJob) (job, error) {
	return one(jobOf)(g.api.Jobs.GetJob(g.project(in.Project), in.JobID, gl.WithContext(ctx)))
}

func (g *instance) retryJob(ctx context.Context, in inJob) (job, error) {
	return one(jobOf)(g.api.Jobs.RetryJob(g.project(in.Project), in.JobID, gl.WithContext(ctx)))
}

// download copies a job's raw resource to w. The library's own methods would
// hold all of a log in memory.
func (g *instance) download(ctx context.Context, in inJob, resource string, w io.Writer) error {
	path := fmt.Sprintf("projects/%s/jobs/%d/%s", gl.PathEscape(g.project(in.Project)), in.JobID, resource)
	request, err := g.api.NewRequest(http.MethodGet, path, nil, []gl.RequestOptionFunc{gl.WithContext(ctx), gl.WithHeader("Accept", "*/*")})
	if err == nil {
		_, err = g.api.Do(request, w)
	}
	return err
}

type logQuery struct {
	inJob
	Lines int `json:"lines,omitempty" minimum:"1" jsonschema:"default 200"`
}

func (g *instance) getJobLog(ctx context.Context, in logQuery) (jobLog, error) {
	var end tail
	if err := g.download(kit.Streamed(ctx), in.inJob, "trace", &end); err != nil {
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

var artifactsGone = map[int]string{http.StatusNotFound: "the artifacts may have expired, or hold only reports"}

func (g *instance) listArtifacts(ctx context.Context, in artifactQuery) ([]artifact, error) {
	var data bytes.Buffer
	if err := g.download(ctx, in.inJob, "artifacts", &data); err != nil {
		return nil, explain(err, artifactsGone)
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
	if err := g.download(ctx, in.inJob, "artifacts/"+path, &data); err != nil {
		return file{}, explain(err, artifactsGone)
	}
	return in.of(data.Bytes())
}
