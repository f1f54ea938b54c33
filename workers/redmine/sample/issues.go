package sample

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

type issue struct {
	ID             int64     `json:"id"`
	Project        named     `json:"project"`
	Tracker        named     `json:"tracker"`
	Status         named     `json:"status"`
	Priority       named     `json:"priority"`
	Author         named     `json:"author"`
	AssignedTo     named     `json:"assigned_to,omitzero"`
	Category       named     `json:"category,omitzero"`
	FixedVersion   named     `json:"fixed_version,omitzero"`
	Subject        string    `json:"subject"`
	Description    string    `json:"description"`
	StartDate      string    `json:"start_date,omitempty"`
	DueDate        string    `json:"due_date,omitempty"`
	DoneRatio      int       `json:"done_ratio"`
	EstimatedHours float64   `json:"estimated_hours,omitempty"`
	IsPrivate      bool      `json:"is_private"`
	CreatedOn      string    `json:"created_on"`
	UpdatedOn      string    `json:"updated_on"`
	Journals       []journal `json:"journals,omitempty"`
}

type journal struct {
	ID           int64  `json:"id"`
	User         named  `json:"user"`
	Notes        string `json:"notes"`
	PrivateNotes bool   `json:"private_notes"`
	CreatedOn    string `json:"created_on"`
}

// link is a field that refers to one of a list of records.
type link struct {
	field    *named
	list     string
	optional bool
}

func (i *issue) links() map[string]link {
	return map[string]link{
		"project_id":       {&i.Project, "projects", false},
		"tracker_id":       {&i.Tracker, "trackers", false},
		"status_id":        {&i.Status, "issue_statuses", false},
		"priority_id":      {&i.Priority, "issue_priorities", false},
		"author_id":        {&i.Author, "people", false},
		"assigned_to_id":   {&i.AssignedTo, "people", true},
		"category_id":      {&i.Category, "issue_categories", true},
		"fixed_version_id": {&i.FixedVersion, "versions", true},
	}
}

func (l link) UnmarshalJSON(id []byte) error {
	choices := names()[l.list]
	if at := slices.IndexFunc(choices, func(n named) bool { return n.ID == number(string(id)) }); at >= 0 {
		*l.field = choices[at]
	} else if *l.field = (named{}); !l.optional || string(id) != `""` {
		return errors.New("no such record")
	}
	return nil
}

func (t *tracker) issueAt(r *http.Request) *issue {
	if id := number(pathID(r)); id >= 1 && id <= int64(len(t.issues)) {
		return t.issues[id-1]
	}
	return nil
}

func (t *tracker) getIssue(r *http.Request) (envelope, *refusal) {
	found := t.issueAt(r)
	if found == nil {
		return nil, notFound()
	}
	shown := *found
	if !strings.Contains(r.FormValue("include"), "journals") {
		shown.Journals = nil
	}
	return envelope{"issue": shown}, nil
}

func (t *tracker) createIssue(r *http.Request) (envelope, *refusal) {
	created := &issue{
		ID: int64(len(t.issues) + 1), Project: names()["projects"][0], Author: me(), CreatedOn: stamp(time.Now()),
		Tracker: names()["trackers"][0], Status: names()["issue_statuses"][0], Priority: names()["issue_priorities"][1],
	}
	if refused := t.edit(created, r); refused != nil {
		return nil, refused
	}
	t.issues = append(t.issues, created)
	return envelope{"issue": created}, nil
}

func (t *tracker) updateIssue(r *http.Request) (envelope, *refusal) {
	found := t.issueAt(r)
	if found == nil {
		return nil, notFound()
	}
	return nil, t.edit(found, r)
}

// edit applies all of a request's changes, or none.
func (t *tracker) edit(target *issue, r *http.Request) *refusal {
	var body struct{ Issue map[string]json.RawMessage }
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return &refusal{http.StatusBadRequest, err.Error()}
	}
	draft := *target
	draft.UpdatedOn = stamp(time.Now())
	note := journal{ID: t.lastJournal + 1, User: me(), CreatedOn: draft.UpdatedOn}
	fields := map[string]any{
		"subject": &draft.Subject, "description": &draft.Description, "start_date": &draft.StartDate, "due_date": &draft.DueDate,
		"done_ratio": &draft.DoneRatio, "estimated_hours": &draft.EstimatedHours, "is_private": &draft.IsPrivate,
		"notes": &note.Notes, "private_notes": &note.PrivateNotes,
	}
	for name, l := range draft.links() {
		fields[name] = &l
	}
	for _, name := range slices.Sorted(maps.Keys(body.Issue)) {
		if fields[name] == nil {
			return lacks("field " + name)
		}
		if json.Unmarshal(body.Issue[name], fields[name]) != nil {
			return &refusal{http.StatusUnprocessableEntity, name + " is invalid"}
		}
	}
	if strings.TrimSpace(draft.Subject) == "" {
		return &refusal{http.StatusUnprocessableEntity, "Subject cannot be blank"}
	}
	if note.Notes != "" {
		draft.Journals = append(draft.Journals, note)
		t.lastJournal++
	}
	*target = draft
	return nil
}
