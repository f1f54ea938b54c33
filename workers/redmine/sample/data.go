package sample

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"sync"
	"time"
)

// site has the tracker's lists, as Redmine sends them. Its people are roles, not persons, and the first owns the key.
// Its issues hold only values that are reserved for examples: addresses at example.com, 555-01xx numbers, the card
// networks' test numbers, and a stock name.
//
//go:embed site.json
var site []byte

const closedStatus = 5

func lists[T any]() (all map[string][]T) {
	_ = json.Unmarshal(site, &all) // it fails only for the lists that hold something else than T
	return all
}

var names = sync.OnceValue(lists[named])

func me() named { return names()["people"][0] }

// seedIssues dates the issues one a day, up to yesterday.
func seedIssues(now time.Time) []*issue {
	issues := lists[*issue]()["issues"]
	for i, seed := range issues {
		seed.Project, seed.Author = names()["projects"][0], names()["people"][2]
		seed.CreatedOn = stamp(now.AddDate(0, 0, i-len(issues)))
		seed.UpdatedOn = seed.CreatedOn
		for j := range seed.Journals {
			seed.Journals[j].CreatedOn = seed.CreatedOn
		}
	}
	return issues
}

func stamp(moment time.Time) string { return moment.UTC().Format(time.RFC3339) }

// fixed serves a list that never changes.
func fixed(key string) endpoint {
	all := lists[json.RawMessage]()[key]
	return func(r *http.Request) (envelope, *refusal) { return page(r, key, all), nil }
}

// one serves a record of such a list, whose ids count from 1. The first also goes by alias.
func one(kind, alias string) endpoint {
	all := lists[json.RawMessage]()[kind+"s"]
	return func(r *http.Request) (envelope, *refusal) {
		id := number(pathID(r))
		if pathID(r) == alias {
			id = 1
		}
		if id < 1 || id > int64(len(all)) {
			return nil, notFound()
		}
		return envelope{kind: all[id-1]}, nil
	}
}
