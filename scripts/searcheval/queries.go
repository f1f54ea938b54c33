package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"speedwave/hub/text"
)

const maxFileBytes = 256 << 20

// A query is one line of a query file.
type query struct {
	Query string `json:"query"`
	// Expect lists the right answers, each as service/tool.
	Expect []string `json:"expect"`
	line   int
}

// half splits queries in two by their text alone. A change to the ranking
// that gains on only one half is probably noise.
func (q query) half() int { return int(sha256.Sum256([]byte(q.Query))[0] & 1) }

// rankIn returns the place of the first expected tool, or 0.
func (q query) rankIn(found []string) int {
	return 1 + slices.IndexFunc(found, func(label string) bool { return slices.Contains(q.Expect, label) })
}

// readQueries refuses a label that is not known, which would count as a miss for ever.
func readQueries(file string, labels map[string]string) ([]query, error) {
	known := slices.Sorted(maps.Values(labels))
	data, err := text.ReadFile(file, maxFileBytes)
	if err != nil {
		return nil, err
	}
	var queries []query
	number := 0
	for line := range bytes.Lines(data) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		q := query{line: number}
		if err := json.Unmarshal(line, &q); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, number, err)
		}
		if len(q.Expect) == 0 {
			return nil, fmt.Errorf(`%s:%d: expect: list at least one "service/tool"`, file, number)
		}
		for _, label := range q.Expect {
			if _, ok := slices.BinarySearch(known, label); !ok {
				return nil, fmt.Errorf("%s:%d: expect: the catalogue has no %q", file, number, label)
			}
		}
		queries = append(queries, q)
	}
	return queries, nil
}
