package gitlabtest

import (
	"archive/zip"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
)

func endpoints() []endpoint {
	const (
		project = "/projects/{id}"
		mr      = project + "/merge_requests/{iid}"
		issue   = project + "/issues/{iid}"
		repo    = project + "/repository"
		filters = " state author_username labels milestone search updated_after"
		triage  = " description labels assignee_ids milestone_id"
		amend   = " title state_event add_labels remove_labels"
		mrOnly  = " reviewer_ids remove_source_branch squash"
	)
	return []endpoint{
		{"GET /user", "", first("users")},
		{"GET /users", "username", list("username")},
		{"GET /projects", "membership order_by search search_namespaces", list()},
		{"GET " + project, "", first("projects")},
		{"GET " + project + "/members/all", "query", func(c *call) { c.paginate(c.lists["users"]) }},
		{"GET " + project + "/milestones", "include_ancestors", list()},

		{"GET /merge_requests", "state scope reviewer_username", list("state")},
		{"GET " + project + "/merge_requests", "view assignee_id reviewer_username source_branch target_branch" + filters, list("state", "source_branch")},
		{"POST " + project + "/merge_requests", "title! source_branch! target_branch!" + triage + mrOnly, (*call).open},
		{"GET " + mr, "", func(c *call) { c.reply(http.StatusOK, c.parent()) }},
		{"PUT " + mr, "target_branch" + triage + amend + mrOnly, func(c *call) { c.reply(http.StatusOK, c.edit(c.parent())) }},
		{"PUT " + mr + "/merge", "sha auto_merge merge_when_pipeline_succeeds squash should_remove_source_branch merge_commit_message squash_commit_message", (*call).merge},
		{"GET " + mr + "/approvals", "", func(c *call) { c.found(http.StatusOK, c.find("approvals", "iid", c.r.PathValue("iid"))) }},
		{"POST " + mr + "/approve", "sha", (*call).approve},
		{"GET " + mr + "/diffs", "", (*call).diffs},
		{"GET " + mr + "/commits", "", func(c *call) { c.paginate(c.lists["repository/commits"]) }},
		{"GET " + mr + "/notes", "sort", list()},
		{"POST " + mr + "/notes", "body!", func(c *call) { c.add(c.note()) }},
		{"GET " + mr + "/discussions", "", list()},
		{"POST " + mr + "/discussions", "body! position", (*call).discuss},
		{"PUT " + mr + "/discussions/{key}", "resolved!", (*call).resolve},
		{"POST " + mr + "/discussions/{key}/notes", "body!", (*call).answer},

		{"GET " + project + "/pipelines", "ref sha status updated_after", list("ref", "status")},
		{"GET " + project + "/pipelines/{key}", "", item("pipelines", "id")},
		{"POST " + project + "/pipelines/{key}/retry", "", retry("pipelines", Record{"status": "running"})},
		{"GET " + project + "/pipelines/{key}/jobs", "scope", (*call).jobs},
		{"GET " + project + "/pipelines/{key}/bridges", "scope", list()},
		{"GET " + project + "/jobs/{key}", "", item("jobs", "id")},
		{"POST " + project + "/jobs/{key}/retry", "", retry("jobs", Record{"id": 503, "status": "pending", "failure_reason": nil})},
		{"GET " + project + "/jobs/{key}/trace", "", raw("traces", "job", "key")},
		{"GET " + project + "/jobs/{key}/artifacts", "", (*call).archive},
		{"GET " + project + "/jobs/{key}/artifacts/{path...}", "", raw("artifacts", "path", "path")},

		{"GET " + project + "/issues", "assignee_username" + filters, list("state")},
		{"POST " + project + "/issues", "title! due_date confidential" + triage, (*call).open},
		{"GET " + issue, "", func(c *call) { c.reply(http.StatusOK, c.parent()) }},
		{"PUT " + issue, "due_date confidential" + triage + amend, func(c *call) { c.reply(http.StatusOK, c.edit(c.parent())) }},
		{"GET " + issue + "/notes", "sort", list()},
		{"POST " + issue + "/notes", "body!", func(c *call) { c.add(c.note()) }},
		{"GET " + project + "/labels", "search", list()},
		{"POST " + project + "/labels", "name! color! description", create("name")},

		{"GET " + repo + "/branches", "search", list()},
		{"POST " + repo + "/branches", "branch! ref!", create("branch")},
		{"DELETE " + repo + "/branches/{key}", "", (*call).deleteBranch},
		{"GET " + repo + "/commits", "ref_name path since until", list()},
		{"GET " + repo + "/commits/{key}", "", item("repository/commits", "id")},
		{"GET " + repo + "/commits/{key}/diff", "", func(c *call) { c.paginate(c.lists["merge_requests/1/diffs"]) }},
		{"GET " + repo + "/compare", "from! to! straight", (*call).compare},
		{"GET " + repo + "/tree", "path ref recursive pagination page_token", (*call).tree},
		{"GET " + repo + "/files/{key}", "ref!", (*call).file},
		{"GET " + repo + "/files/{key}/blame", "ref! range[start] range[end]", (*call).blame},
		{"GET " + project + "/search", "scope! search! ref", list()},
		{"GET " + repo + "/tags", "search", list()},
		{"POST " + repo + "/tags", "tag_name! ref! message", create("tag_name")},
		{"GET " + project + "/releases", "", list()},
		{"POST " + project + "/releases", "tag_name! ref name description", create("tag_name")},
	}
}

// list serves the records of the path, filtered by the given parameters.
func list(filters ...string) func(*call) {
	return func(c *call) {
		c.paginate(slices.DeleteFunc(slices.Clone(c.lists[c.path]), func(record Record) bool {
			return slices.ContainsFunc(filters, func(name string) bool {
				wanted, filtered := c.params[name].(string)
				return filtered && wanted != "all" && !strings.EqualFold(wanted, fmt.Sprint(record[name]))
			})
		}))
	}
}

func first(list string) func(*call) {
	return func(c *call) { c.reply(http.StatusOK, c.lists[list][0]) }
}

func item(list, key string) func(*call) {
	return func(c *call) { c.found(http.StatusOK, c.find(list, key, c.r.PathValue("key"))) }
}

func raw(list, key, wildcard string) func(*call) {
	return func(c *call) {
		record := c.find(list, key, c.r.PathValue(wildcard))
		if record == nil {
			c.found(http.StatusOK, nil)
			return
		}
		_, _ = io.WriteString(c.w, record["content"].(string))
	}
}

func retry(list string, changes Record) func(*call) {
	return func(c *call) {
		record := maps.Clone(c.find(list, "id", c.r.PathValue("key")))
		if record != nil {
			maps.Copy(record, changes)
		}
		c.found(http.StatusCreated, record)
	}
}

// create adds a label, branch, tag or release, named by the given parameter.
func create(name string) func(*call) {
	return func(c *call) {
		record := Record{"name": c.params[name], "commit": c.lists["repository/commits"][0], "author": c.me()}
		maps.Copy(record, c.params)
		if c.find(c.path, "name", record["name"]) != nil {
			c.fail(http.StatusBadRequest, Record{name: []string{"has already been taken"}})
			return
		}
		c.add(record)
	}
}

func (c *call) me() Record { return c.lists["users"][0] }

func (c *call) add(record Record) {
	c.lists[c.path] = append(c.lists[c.path], record)
	c.reply(http.StatusCreated, record)
}

// open adds a merge request or an issue.
func (c *call) open() {
	iid := len(c.lists[c.path]) + 1
	c.add(c.edit(Record{"id": 9000 + iid, "iid": iid, "project_id": 7, "state": "opened", "author": c.me(), "labels": []any{}}))
}

// edit applies the parameters. As on GitLab Free, only one assignee is kept.
func (c *call) edit(record Record) Record {
	users := func(ids any) (found []Record) {
		for _, id := range ids.([]any) {
			found = append(found, c.find("users", "id", id))
		}
		return found
	}
	labels := func(names any) (all []any) {
		for name := range strings.FieldsFuncSeq(names.(string), func(r rune) bool { return r == ',' }) {
			all = append(all, name)
		}
		return all
	}
	for name, value := range c.params {
		current, _ := record["labels"].([]any)
		switch name {
		case "assignee_ids":
			record["assignees"] = users(value)[:min(1, len(users(value)))]
		case "reviewer_ids":
			record["reviewers"] = users(value)
		case "milestone_id":
			record["milestone"] = c.find("milestones", "id", value)
		case "state_event":
			record["state"] = map[any]string{"close": "closed", "reopen": "opened"}[value]
		case "labels":
			record["labels"] = labels(value)
		case "add_labels":
			record["labels"] = append(current, labels(value)...)
		case "remove_labels":
			record["labels"] = slices.DeleteFunc(current, func(label any) bool { return slices.Contains(labels(value), label) })
		default:
			record[name] = value
		}
	}
	return record
}

// headMoved answers a request whose sha is stale.
func (c *call) headMoved() bool {
	moved := c.params["sha"] != nil && c.params["sha"] != c.parent()["sha"]
	if moved {
		c.fail(http.StatusConflict, "SHA does not match HEAD of source branch")
	}
	return moved
}

func (c *call) merge() {
	switch mr := c.parent(); {
	case c.headMoved():
	case mr["state"] != "opened":
		c.fail(http.StatusMethodNotAllowed, "405 Method Not Allowed")
	case c.params["auto_merge"] == true:
		mr["merge_when_pipeline_succeeds"] = true
		c.reply(http.StatusOK, mr)
	default:
		mr["state"], mr["merge_commit_sha"] = "merged", "c0ffee"
		c.reply(http.StatusOK, mr)
	}
}

func (c *call) approve() {
	if c.headMoved() {
		return
	}
	state := c.find("approvals", "iid", c.r.PathValue("iid"))
	if state != nil {
		state["approved_by"], state["approvals_left"] = append(state["approved_by"].([]any), Record{"user": c.me()}), 0
	}
	c.found(http.StatusCreated, state)
}

// diffs fails for long pages, as users of some releases have reported.
func (c *call) diffs() {
	if c.number("per_page", 20) > 30 {
		c.fail(http.StatusInternalServerError, "500 Internal Server Error")
		return
	}
	list()(c)
}

func (c *call) note() Record {
	return Record{"id": 1000 + len(c.requests), "body": c.params["body"], "author": c.me(), "created_at": "2027-03-02T10:00:00.000Z", "position": c.params["position"]}
}

func (c *call) discuss() {
	if position, inline := c.params["position"].(Record); inline {
		if problem := (endpoint{params: "position_type! base_sha! start_sha! head_sha! new_path! old_path! new_line old_line"}).check(position); problem != "" {
			c.reply(http.StatusBadRequest, Record{"error": problem})
			return
		}
	}
	note := c.note()
	note["resolvable"] = true
	c.add(Record{"id": fmt.Sprint("thread", note["id"]), "notes": []any{note}})
}

func (c *call) thread() Record {
	return c.find("merge_requests/"+c.r.PathValue("iid")+"/discussions", "id", c.r.PathValue("key"))
}

func (c *call) resolve() {
	thread := c.thread()
	notes, _ := thread["notes"].([]any)
	for _, note := range notes {
		note.(Record)["resolved"] = c.params["resolved"]
	}
	c.found(http.StatusOK, thread)
}

func (c *call) answer() {
	var note Record
	if thread := c.thread(); thread != nil {
		note = c.note()
		thread["notes"] = append(thread["notes"].([]any), note)
	}
	c.found(http.StatusCreated, note)
}

func (c *call) jobs() {
	c.path, c.params["status"] = "jobs", c.params["scope"]
	list("status")(c)
}

func (c *call) archive() {
	archive := zip.NewWriter(c.w)
	defer archive.Close()
	for _, record := range c.lists["artifacts"] {
		if file, err := archive.Create(record["path"].(string)); err == nil {
			_, _ = io.WriteString(file, record["content"].(string))
		}
	}
}

func (c *call) deleteBranch() {
	const list = "repository/branches"
	if c.find(list, "name", c.r.PathValue("key")) == nil {
		c.fail(http.StatusNotFound, "404 Branch Not Found")
		return
	}
	c.lists[list] = slices.DeleteFunc(c.lists[list], func(branch Record) bool { return branch["name"] == c.r.PathValue("key") })
	c.w.WriteHeader(http.StatusNoContent)
}

func (c *call) compare() {
	c.reply(http.StatusOK, Record{"commits": c.lists["repository/commits"], "diffs": c.lists["merge_requests/1/diffs"], "compare_timeout": false})
}

// tree knows keyset pagination only.
func (c *call) tree() {
	all := c.lists[c.path]
	rest := all[1+slices.IndexFunc(all, func(entry Record) bool { return entry["id"] == cmp.Or(c.params["page_token"], "") }):]
	page := rest[:min(c.number("per_page", 20), len(rest))]
	if len(page) < len(rest) && c.params["pagination"] == "keyset" {
		c.linkNext("page_token", page[len(page)-1]["id"].(string))
	}
	c.reply(http.StatusOK, page)
}

func (c *call) source() (content string, ok bool) {
	if content, ok = c.find("files", "path", c.r.PathValue("key"))["content"].(string); !ok {
		c.fail(http.StatusNotFound, "404 File Not Found")
	}
	return content, ok
}

func (c *call) file() {
	if content, ok := c.source(); ok {
		c.reply(http.StatusOK, Record{"file_path": c.r.PathValue("key"), "size": len(content), "encoding": "base64", "content": base64.StdEncoding.EncodeToString([]byte(content))})
	}
}

// blame gives every two lines to the same commit.
func (c *call) blame() {
	content, ok := c.source()
	if !ok {
		return
	}
	lines := strings.Split(strings.TrimSuffix(content, "\n"), "\n")
	lines = lines[min(c.number("range[start]", 1)-1, len(lines)):min(c.number("range[end]", len(lines)), len(lines))]
	ranges := []Record{}
	for pair := range slices.Chunk(lines, 2) {
		ranges = append(ranges, Record{"commit": c.lists["repository/commits"][0], "lines": pair})
	}
	c.reply(http.StatusOK, ranges)
}
