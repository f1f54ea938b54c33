package sample

import (
	"strings"
	"time"
)

// label ends the description of everything that the tracker starts with.
const label = "(Sample data: not a real issue.)"

var (
	project = named{1, "Speedwave (sample data)"}

	statuses   = []named{{1, "New"}, {2, "In Progress"}, {3, "Resolved"}, {closedStatus, "Closed"}}
	trackers   = []named{{1, "Bug"}, {2, "Feature"}, {3, "Support"}}
	priorities = []named{{1, "Low"}, {2, "Normal"}, {3, "High"}, {4, "Urgent"}}
	activities = []named{{8, "Design"}, {9, "Development"}}
	versions   = []named{{1, "1.0"}, {2, "1.1"}}
	categories = []named{{1, "Billing"}, {2, "Sign-in"}}

	// people are roles, not persons. The first owns the key.
	people = []named{{1, "Sample Developer"}, {2, "Sample Tester"}, {3, "Sample Support"}}
)

const (
	identifier   = "speedwave"
	closedStatus = 5
)

// login is the last word of a sample user's name.
func login(person named) string {
	return strings.ToLower(strings.TrimPrefix(person.Name, "Sample "))
}

// seeds hold only values that are reserved for examples: addresses at
// example.com, 555-01xx numbers, the card networks' test number, and a stock name.
var seeds = []struct {
	tracker, status, priority, assignee, version, category int64
	subject, description, comment                          string
}{
	{1, 1, 3, 1, 1, 2, "Password reset mail never arrives", "Reported by customer1@example.com, who has tried three times.", "The same happens to customer2@example.com."},
	{1, 2, 4, 1, 1, 1, "Card is charged twice at checkout", "customer3@example.com paid with card 4111 1111 1111 1111 and sees two charges.", "Asks for a call back on phone +1 202-555-0142."},
	{2, 1, 2, 0, 2, 1, "Export invoices as CSV", "Requested by accounting@example.com for the quarterly report.", ""},
	{3, 1, 2, 3, 0, 2, "Change the address of an account", "Move the account from customer4@example.com to customer4.new@example.com.", "Identity confirmed by phone: +1 202-555-0177."},
	{1, 2, 2, 2, 1, 0, "Search ignores accented letters", "Searching for \"Łódź\" finds nothing. Seen by tester@example.com.", ""},
	{2, 1, 1, 0, 2, 0, "Dark theme for the dashboard", "Follow the setting of the operating system.", ""},
	{1, 3, 3, 1, 1, 1, "Invoice total is off by one cent", "Tax is rounded for each line. customer5@example.com sent an example.", "Fixed by rounding once; waiting for the test."},
	{3, 2, 2, 3, 0, 1, "Refund for a cancelled order", "Refund card 5555 5555 5555 4444 to Anna Kowalska and confirm to customer6@example.com.", ""},
	{2, 2, 3, 1, 2, 2, "Sign in with a passkey", "Offer passkeys beside passwords.", "security@example.com wants to review the design."},
	{1, 1, 2, 0, 0, 0, "Upload fails for files over 10 MB", "The progress bar stops at 99%. Reported by customer1@example.com.", ""},
	{1, 5, 4, 1, 1, 2, "Session survives signing out", "Found by security@example.com.", "Fixed and released."},
	{3, 5, 1, 3, 0, 0, "Where is the API documentation?", "Asked by customer7@example.com.", "Sent the link."},
}

func seedIssues(now time.Time) []*issue {
	issues := make([]*issue, len(seeds))
	for i, seed := range seeds {
		created := now.AddDate(0, 0, i-len(seeds))
		issues[i] = &issue{
			ID: int64(i + 1), Project: project, Author: people[2],
			Subject: seed.subject, Description: seed.description + "\n\n" + label,
			Tracker: find(trackers, seed.tracker), Status: find(statuses, seed.status), Priority: find(priorities, seed.priority),
			AssignedTo: find(people, seed.assignee), FixedVersion: find(versions, seed.version), Category: find(categories, seed.category),
			CreatedOn: stamp(created), UpdatedOn: stamp(created),
		}
		if seed.comment != "" {
			issues[i].Journals = []journal{{ID: int64(i + 1), User: people[2], Notes: seed.comment, CreatedOn: stamp(created)}}
		}
	}
	return issues
}

func stamp(moment time.Time) string { return moment.UTC().Format(time.RFC3339) }

// find returns the record with the id, or the zero one.
func find(all []named, id int64) named {
	for _, record := range all {
		if record.ID == id {
			return record
		}
	}
	return named{}
}
