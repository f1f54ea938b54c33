package main

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"speedwave/hub/catalog"
	"speedwave/hub/mcpwire"
	"speedwave/hub/search"
	"speedwave/hub/upstream"
	"speedwave/workers"
)

func builtins(t *testing.T) *catalog.Snapshot {
	declared := map[string][]upstream.Tool{}
	for _, definition := range workers.Builtins() {
		for _, tool := range definition.Tools() {
			input, errInput := json.Marshal(tool.InputSchema())
			hints, errHints := json.Marshal(map[string]bool{"readOnlyHint": tool.Access == mcpwire.Read, "destructiveHint": tool.Access == mcpwire.Delete})
			if err := errors.Join(errInput, errHints); err != nil {
				t.Fatal(err)
			}
			output, _ := json.Marshal(tool.OutputSchema())
			declared[definition.Type] = append(declared[definition.Type], upstream.Tool{Name: tool.Name, Description: tool.Description, InputSchema: input, OutputSchema: output, Annotations: hints})
		}
	}
	return catalog.Fixed(declared)
}

// The queries are model-written and model-labelled. With -v, the test prints the figures of docs/benchmarks.md.
func TestBuiltInToolsAreFound(t *testing.T) {
	snapshot := builtins(t)
	index, labels := search.New(snapshot, nil), labelsOf(snapshot)
	deleting := map[string]bool{}
	for _, service := range snapshot.Services {
		for _, tool := range service.Tools {
			deleting[labels[tool.Path]] = tool.Type == mcpwire.Delete
		}
	}
	queries, err := readQueries("testdata/builtin.jsonl", labels)
	if err != nil {
		t.Fatal(err)
	}
	var all ranks
	for _, q := range queries {
		found, err := ranking(index, q.Query, labels)
		if err != nil || len(found) == 0 {
			t.Fatalf("%q found nothing: %v", q.Query, err)
		}
		if deleting[found[0]] && !slices.Contains(q.Expect, found[0]) {
			t.Errorf("%q puts the DELETE tool %s first", q.Query, found[0])
		}
		all = append(all, q.rankIn(found))
	}
	t.Logf("%d queries: hit@1 %.1f%%, hit@5 %.1f%%, hit@10 %.1f%%, MRR@10 %.3f", len(all), all.hits(1), all.hits(5), all.hits(depth), all.reciprocal())
	if all.hits(1) < 73 || all.hits(5) < 97 {
		t.Error("want at least 73% at hit@1 and 97% at hit@5")
	}
}

func TestADefaultSearchIsShortAndAdmitsAMiss(t *testing.T) {
	snapshot := builtins(t)
	index := search.New(snapshot, nil)
	queries, err := readQueries("testdata/builtin.jsonl", labelsOf(snapshot))
	if err != nil {
		t.Fatal(err)
	}
	find := func(query string) (size int, doubts bool) {
		text, err := index.Search(search.Query{Query: query})
		var result struct {
			Matches []struct{ Signature string }
			Hint    string
		}
		if err := errors.Join(err, json.Unmarshal(text, &result)); err != nil {
			t.Fatal(err)
		}
		if result.Hint == "" && strings.HasSuffix(result.Matches[0].Signature, "=> …") {
			t.Errorf("%q: the best match is not enough for a call", query)
		}
		return len(text), strings.Contains(result.Hint, "gitlab, os, redmine")
	}
	var sizes []int
	doubted := 0
	for _, q := range queries {
		size, doubts := find(q.Query)
		if sizes = append(sizes, size); doubts {
			doubted++
		}
	}
	slices.Sort(sizes)
	t.Logf("median %d bytes; %d of %d queries get a needless hint", sizes[len(sizes)/2], doubted, len(queries))
	if sizes[len(sizes)/2] > 2500 || doubted > len(queries)/20 {
		t.Error("want a median of at most 2,500 bytes, and a needless hint for at most one query in twenty")
	}
	for _, query := range []string{"weather forecast for a city", "send a slack message to a channel", "refund a stripe payment", "list kubernetes pods"} {
		if _, doubts := find(query); !doubts {
			t.Errorf("%q does not say that nothing fits", query)
		}
	}
}
