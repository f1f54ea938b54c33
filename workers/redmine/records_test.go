package redmine_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"testing"

	"speedwave/workers/kit/kittest"
)

func TestTimeEntries(t *testing.T) {
	s := newSite(t)
	developer := s.member("Busy", "Developer")
	worker := s.worker(developer.Key)
	id := s.issue(`{"subject":"Work"}`)
	entry := kittest.Get[named](s.Worker, "createTimeEntry", `{"hours":2,"activity":"design","spent_on":"2020-03-04"}`).ID
	contains(t, succeeds(worker, "createTimeEntry", `{"issue":%d,"hours":0.3333,"activity":"Development","comments":"Coding","custom_fields":{"Billable":true}}`, id), `"name":"Billable","value":"1"`)
	contains(t, worker.Fail("createTimeEntry", `{"hours":1,"activity":"Napping"}`), "valid: Design, Development")
	contains(t, succeeds(s.Worker, "updateTimeEntry", `{"id":%d,"hours":2.5,"comments":"Sketches"}`, entry), `"hours":2.5`, `"spent_on":"2020-03-04"`)

	for args, want := range map[string]string{
		`{}`: "[{Coding} {Sketches}]", fmt.Sprintf(`{"issue":%d}`, id): "[{Coding}]", `{"user":"Busy Tester"}`: "[{Coding}]",
		`{"activity":"Design"}`: "[{Sketches}]", `{"from":"2020-03-04","to":"2020-03-04"}`: "[{Sketches}]", `{"user":"me","from":"2020-03-05"}`: "[]",
	} {
		if got := fmt.Sprint(kittest.Get[[]struct{ Comments string }](s.Worker, "listTimeEntries", "%s", args)); got != want {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
	succeeds(s.Worker, "deleteTimeEntry", `{"id":%d}`, entry)
	contains(t, s.Fail("deleteTimeEntry", `{"id":%d}`, entry), "time entry", "404")
}

func TestRelations(t *testing.T) {
	s := newSite(t)
	a, b := s.issue(`{"subject":"A"}`), s.issue(`{"subject":"B"}`)
	relation := kittest.Get[named](s.Worker, "createRelation", `{"issue":%d,"to":%d,"type":"follows","delay":2}`, a, b).ID
	want := fmt.Sprintf(`[{"id":%d,"issue_id":%d,"issue_to_id":%d,"relation_type":"precedes","delay":2}]`, relation, b, a)
	contains(t, succeeds(s.Worker, "listRelations", `{"issue":%d}`, a), want)
	contains(t, succeeds(s.Worker, "getIssue", `{"id":%d}`, b), want)
	contains(t, s.Fail("createRelation", `{"issue":%d,"to":%d,"delay":1}`, a, b), "delay: applies only")
	contains(t, s.Fail("createRelation", `{"issue":%d,"to":%[1]d}`, a), "Related issue is invalid")
	succeeds(s.Worker, "deleteRelation", `{"id":%d}`, relation)
	contains(t, succeeds(s.Worker, "listRelations", `{"issue":%d}`, a), "[]")
}

func TestAttachments(t *testing.T) {
	s := newSite(t)
	id := s.issue(`{"subject":"Files"}`)
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	encoded := base64.StdEncoding.EncodeToString(picture.Bytes())
	page := kittest.Get[named](s.Worker, "addAttachment", `{"issue":%d,"filename":"zażółć & co.html","content":"<p>żółw</p>\r\n","description":"A page","notes":"See the file"}`, id).ID
	shot := kittest.Get[named](s.Worker, "addAttachment", `{"issue":%d,"filename":"shot.png","content":%q,"encoding":"base64"}`, id, encoded).ID

	contains(t, succeeds(s.Worker, "getAttachment", `{"id":%d}`, page), `"filename":"zażółć & co.html"`, `"description":"A page"`, `"encoding":"text","content":"<p>żółw</p>\r\n"`)
	contains(t, succeeds(s.Worker, "getAttachment", `{"id":%d}`, shot), `"encoding":"base64","content":"`+encoded)
	if got := s.Call("getAttachmentImage", `{"id":%d}`, shot).Content[0]; got.Type != "image" || got.MIMEType != "image/png" || !bytes.Equal(got.Data, picture.Bytes()) {
		t.Errorf("got %+v", got)
	}
	contains(t, s.Fail("getAttachmentImage", `{"id":%d}`, page), "read it with getAttachment")
	contains(t, s.Fail("addAttachment", `{"issue":%d,"filename":"x","content":"*","encoding":"base64"}`, id), "content: illegal base64")

	succeeds(s.Worker, "deleteAttachment", `{"id":%d}`, page)
	if got := kittest.Get[[]named](s.Worker, "listAttachments", `{"issue":%d}`, id); len(got) != 1 || got[0].ID != shot {
		t.Errorf("got %v, want only %d", got, shot)
	}
}

func TestVersions(t *testing.T) {
	s := newSite(t)
	id := kittest.Get[named](s.Worker, "createVersion", `{"name":"Next","due_date":"2031-01-01","description":"Soon"}`).ID
	s.issue(`{"subject":"Planned","version":"Next"}`)
	succeeds(s.Worker, "updateVersion", `{"id":%d,"name":"2.0","status":"closed"}`, id)
	contains(t, succeeds(s.Worker, "listVersions", `{}`), `"name":"2.0"`, `"status":"closed"`, `"due_date":"2031-01-01"`, "Soon")
	contains(t, s.Fail("listIssueIds", `{"version":"Next"}`), "valid: 2.0")

	succeeds(s.Worker, "createVersion", `{"name":"Next"}`)
	contains(t, succeeds(s.Worker, "createIssue", `{"subject":"A name that is newer than the last look-up","version":"Next"}`), `"name":"Next"`)
}

func TestWikiPages(t *testing.T) {
	s := newSite(t)
	succeeds(s.Worker, "saveWikiPage", `{"title":"index","text":"Start"}`)
	contains(t, succeeds(s.Worker, "saveWikiPage", `{"title":"żółw v1.2/50%% #1?","text":"An okapi\nlives here","parent":"index"}`), `"title":"Żółw_v1250%_#1"`, `"parent":{"title":"Index"}`)
	contains(t, succeeds(s.Worker, "saveWikiPage", `{"title":"Index","text":"Second","version":1,"comments":"Why"}`), `"version":2`, `"comments":"Why"`)
	contains(t, s.Fail("saveWikiPage", `{"title":"Index","text":"Stale","version":1}`), "was edited after version 1")
	contains(t, s.Fail("saveWikiPage", `{"title":"Orphan","text":"x","parent":"Missing"}`), `parent: wiki page "Missing"`)
	contains(t, succeeds(s.Worker, "getWikiPage", `{"title":"index"}`), `"text":"Second"`)
	contains(t, succeeds(s.Worker, "getWikiPage", `{"title":"index","version":1}`), `"text":"Start"`)
	contains(t, succeeds(s.Worker, "searchWikiPages", `{"query":"okapi"}`), fmt.Sprintf(`[{"project":%q,"title":"Żółw_v1250%%_#1"`, s.identifier))

	succeeds(s.Worker, "deleteWikiPage", `{"title":"Żółw_v1250%%_#1"}`)
	pages := succeeds(s.Worker, "listWikiPages", `{}`)
	contains(t, pages, `"title":"Index"`)
	lacks(t, pages, "Żółw")
	contains(t, s.Fail("getWikiPage", `{"title":"Gone"}`), `wiki page "Gone"`, "404")
	contains(t, s.Fail("deleteWikiPage", `{"title":"../.."}`), "title: needs a letter")
}

func TestUnseenTextIsNotReplaced(t *testing.T) {
	s := newSite(t)
	succeeds(s.Worker, "saveWikiPage", `{"title":"Release_10","text":"one\ntwo"}`)
	contains(t, s.Fail("saveWikiPage", `{"title":"Release 1.0","text":"other"}`), `"Release_10" exists`, "pass its version")
	contains(t, s.Fail("saveWikiPage", `{"title":"Release_10","text":"other","version":9}`), "has no version 9")
	contains(t, succeeds(s.Worker, "saveWikiPage", `{"title":"Release_10","text":"one\ntwo\nthree"}`), `"version":2`)

	version := kittest.Get[named](s.Worker, "createVersion", `{"name":"v","description":"theirs"}`).ID
	entry := kittest.Get[named](s.Worker, "createTimeEntry", `{"hours":1,"activity":"Design","comments":"theirs"}`).ID
	for _, edit := range []struct {
		tool, field string
		id          int64
	}{{"updateVersion", "description", version}, {"updateTimeEntry", "comments", entry}} {
		contains(t, s.Fail(edit.tool, `{"id":%d,%q:"mine","old_%[2]s":"stale"}`, edit.id, edit.field), "old_"+edit.field+`: "theirs"`)
		succeeds(s.Worker, edit.tool, `{"id":%d,%q:"theirs too"}`, edit.id, edit.field)
		contains(t, succeeds(s.Worker, edit.tool, `{"id":%d,%q:"mine","old_%[2]s":"theirs too"}`, edit.id, edit.field), `"mine"`)
	}

	id := s.issue(`{"subject":"s","description":"theirs"}`)
	succeeds(s.Worker, "updateIssue", `{"id":%d,"description":"mine"}`, id)
	journals := succeeds(s.Worker, "getIssue", `{"id":%d,"include":["journals","children"]}`, id)
	contains(t, journals, `"old_value":"theirs"`, `"children":[]`)
	lacks(t, journals, "attachments")
}

func TestTheDefaultProjectIsNamedWhereItNarrows(t *testing.T) {
	s := newSite(t)
	for _, tool := range []string{"listIssues", "listIssueIds", "countIssues", "listTimeEntries", "listVersions", "listMembers", "listWikiPages", "listCategories"} {
		contains(t, fmt.Sprint(s.Call(tool, `{}`).Meta.Notices), "covers only the default project", s.identifier)
		if got := s.Call(tool, `{"project":%q}`, s.identifier).Meta.Notices; got != nil {
			t.Errorf("%s with a project says %q", tool, got)
		}
	}
	contains(t, fmt.Sprint(s.Call("searchIssues", `{"query":"okapi"}`).Meta.Notices), `project: "*"`)
}

func TestAWikiPageThatIsNoLongerThere(t *testing.T) {
	s := newSite(t)
	succeeds(s.Worker, "saveWikiPage", `{"title":"Draft","text":"Precious"}`)
	s.api(http.MethodPut, "/projects/"+s.identifier+"/wiki/Draft.json", `{"wiki_page":{"title":"設計\u3000メモ","text":"Precious"}}`)
	for tool, args := range map[string]string{"getWikiPage": `{"title":"Draft"}`, "saveWikiPage": `{"title":"Draft","text":"Other"}`, "deleteWikiPage": `{"title":"Draft"}`} {
		contains(t, s.Fail(tool, "%s", args), "is now called \"設計\u3000メモ\", in project "+s.identifier)
	}
	contains(t, succeeds(s.Worker, "getWikiPage", `{"title":"設計\u3000メモ"}`), "Precious")
	contains(t, s.Fail("saveWikiPage", `{"title":"Deleted","text":"Back again","version":3}`), "nothing was saved", "404")
}

func TestClosedProjectsAndLockedAccountsAreFound(t *testing.T) {
	s := newSite(t)
	contains(t, succeeds(s.Worker, "listProjects", `{}`), `"identifier":"finished"`)
	contains(t, succeeds(s.Worker, "getProject", `{"project":"Finished work"}`), `"status":5`)

	leaver := s.member("Former", "Developer")
	id := s.issue(`{"subject":"Left behind","assignee":%d}`, leaver.ID)
	s.api(http.MethodPut, fmt.Sprintf("/users/%d.json", leaver.ID), `{"user":{"status":3}}`)
	contains(t, succeeds(s.Worker, "listIssueIds", `{"assignee":%q}`, leaver.Login), fmt.Sprint([]int64{id}))
	contains(t, s.Fail("getUser", `{"user":"nobody"}`), `unknown "nobody"`, "see listUsers")
}

func TestProjectsPeopleAndEnumerations(t *testing.T) {
	s := newSite(t)
	member := s.member("Listed", "Manager")
	for tool, want := range map[string]string{
		"listProjects": s.identifier, "getProject": `"name":"wiki"`, "listMembers": `"name":"Listed Tester"},"roles":[{"id":3,"name":"Manager"}]`,
		"getCurrentUser": `"admin":true`, "listUsers": member.Login, "listCategories": "[]",
		"listStatuses": `"name":"Rejected","is_closed":true`, "listTrackers": "Support", "listPriorities": `"name":"Normal","is_default":true`, "listActivities": "Design",
	} {
		contains(t, succeeds(s.Worker, tool, `{}`), want)
	}
}

func TestATextAttachmentThatIsNotUTF8NeedsItsEncoding(t *testing.T) {
	s := newSite(t)
	issue := s.issue(`{"subject":"Customers"}`)
	attach := func(content string) int64 {
		return kittest.Get[named](s.Worker, "addAttachment", `{"issue":%d,"filename":"a.csv","content":%q,"encoding":"base64"}`,
			issue, base64.StdEncoding.EncodeToString([]byte(content))).ID
	}
	csv := attach("Ma\xb3gorzata\r\n")
	contains(t, s.Fail("getAttachment", `{"id":%d}`, csv), "encoding: is needed", "windows-1250")
	contains(t, succeeds(s.Worker, "getAttachment", `{"id":%d,"encoding":"CP1250"}`, csv), `"encoding":"text","content":"Małgorzata\r\n"`)
	contains(t, succeeds(s.Worker, "getAttachment", `{"id":%d,"encoding":"base64"}`, csv), `"content":"TWGzZ29yemF0YQ0K"`)
	contains(t, s.Fail("getAttachment", `{"id":%d,"encoding":"utf-8"}`, csv), "not valid utf-8")
	contains(t, s.Fail("getAttachment", `{"id":%d,"encoding":"polish"}`, csv), `unknown "polish"`)
	contains(t, succeeds(s.Worker, "getAttachment", `{"id":%d}`, attach("\xff\xfeM\x00a\x00B\x01")), `"content":"Mał"`)
}

func TestAPersonIsFoundByAPartOfTheName(t *testing.T) {
	s := newSite(t)
	rename := func(a account, lastname string) account {
		s.api(http.MethodPut, fmt.Sprintf("/users/%d.json", a.ID), `{"user":{"lastname":%q}}`, lastname)
		return a
	}
	jan, ewa := rename(s.member("Jan", "Developer"), "Nowak"), rename(s.member("Ewa", "Developer"), "Wójcik")
	rename(s.member("Jan", "Developer"), "Lis")
	ids := map[account]int64{}
	for _, a := range []account{jan, ewa} {
		ids[a] = s.issue(`{"subject":"Assigned","assignee":%d}`, a.ID)
	}
	for _, worker := range []kittest.Worker{s.Worker, s.worker(ewa.Key)} {
		for name, a := range map[string]account{"Nowak": jan, "nowak jan": jan, "Jan Nowak": jan, "Ewa": ewa, "Wojcik": ewa} {
			contains(t, succeeds(worker, "listIssueIds", `{"assignee":%q}`, name), fmt.Sprint([]int64{ids[a]}))
		}
		contains(t, worker.Fail("listIssueIds", `{"assignee":"Jan"}`), "ambiguous among 2", `"person":"Jan Lis"`, `"person":"Jan Nowak"`)
		for _, inflected := range []string{"Nowaka", "Jana Nowaka"} {
			contains(t, worker.Fail("listIssueIds", `{"assignee":%q}`, inflected), fmt.Sprintf(`nearest, [{"id":%d,"person":"Jan Nowak"}`, jan.ID))
		}
	}
}
