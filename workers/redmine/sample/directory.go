package sample

import (
	"net/http"
	"strings"

	"speedwave/workers/kit"
)

type projectRecord struct {
	named
	Identifier  string  `json:"identifier"`
	Description string  `json:"description"`
	Status      int     `json:"status"`
	Trackers    []named `json:"trackers"`
	Categories  []named `json:"issue_categories"`
	Activities  []named `json:"time_entry_activities"`
	Modules     []named `json:"enabled_modules"`
}

func describeProject() projectRecord {
	return projectRecord{project, identifier, "Sample data for trying Speedwave. Nothing here is real.", 1, trackers, categories, activities, []named{{1, "issue_tracking"}}}
}

func getProject(r *http.Request) (envelope, *refusal) {
	if id := pathID(r); id != identifier && number(id) != project.ID {
		return nil, notFound()
	}
	return envelope{"project": describeProject()}, nil
}

type membership struct {
	ID      int64   `json:"id"`
	Project named   `json:"project"`
	User    named   `json:"user"`
	Roles   []named `json:"roles"`
}

func describeMember(person named) membership {
	return membership{person.ID, project, person, []named{{1, "Member"}}}
}

func describeMembers() []membership { return kit.Each(people, describeMember) }

type user struct {
	ID          int64        `json:"id"`
	Login       string       `json:"login"`
	Firstname   string       `json:"firstname"`
	Lastname    string       `json:"lastname"`
	Mail        string       `json:"mail"`
	Admin       bool         `json:"admin"`
	Memberships []membership `json:"memberships"`
}

func describeUser(person named) user {
	first, last, _ := strings.Cut(person.Name, " ")
	return user{person.ID, login(person), first, last, login(person) + "@example.com", person == people[0], []membership{describeMember(person)}}
}

func getUser(r *http.Request) (envelope, *refusal) {
	person := find(people, number(pathID(r)))
	if pathID(r) == "current" {
		person = people[0]
	}
	if person.ID == 0 {
		return nil, notFound()
	}
	return envelope{"user": describeUser(person)}, nil
}

func listUsers(r *http.Request) (envelope, *refusal) {
	var users []user
	for _, person := range people {
		if u := describeUser(person); containsAll(person.Name+" "+u.Mail, r.FormValue("name")) {
			users = append(users, u)
		}
	}
	return page(r, "users", users), nil
}

type status struct {
	named
	IsClosed bool `json:"is_closed"`
}

func describeStatuses() []status {
	return kit.Each(statuses, func(n named) status { return status{n, n.ID == closedStatus} })
}

type option struct {
	named
	IsDefault bool `json:"is_default"`
}

// describeOptions makes the second of the options the default.
func describeOptions(all []named) []option {
	return kit.Each(all, func(n named) option { return option{n, n == all[1]} })
}

type version struct {
	named
	Project named  `json:"project"`
	Status  string `json:"status"`
	Sharing string `json:"sharing"`
}

func describeVersions() []version {
	return kit.Each(versions, func(n named) version { return version{n, project, "open", "none"} })
}
