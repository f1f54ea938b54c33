// Command searcheval measures how well search_tools ranks a catalogue's tools
// for labelled queries. docs/benchmarks.md describes the two file formats.
//
//	go run ./scripts/searcheval [-misses] CATALOG.json QUERIES.jsonl...
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"speedwave/hub/catalog"
	"speedwave/hub/search"
)

// depth is how far down a ranking is read.
const depth = 10

func main() {
	misses := flag.Bool("misses", false, "print each query that has no expected tool among the first five")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: searcheval [-misses] CATALOG.json QUERIES.jsonl...")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() < 2 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(os.Stdout, flag.Arg(0), flag.Args()[1:], *misses); err != nil {
		fmt.Fprintln(os.Stderr, "searcheval:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, catalogFile string, queryFiles []string, misses bool) error {
	snapshot, err := catalog.ReadFile(catalogFile)
	if err != nil {
		return err
	}
	index, labels := search.New(snapshot, nil), labelsOf(snapshot)

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "set\tqueries\thit@1\thit@5\thit@10\tMRR@10")
	var all ranks
	var halves [2]ranks
	for _, file := range queryFiles {
		queries, err := readQueries(file, labels)
		if err != nil {
			return err
		}
		var these ranks
		for _, q := range queries {
			found, err := ranking(index, q.Query, labels)
			if err != nil {
				return fmt.Errorf("%s:%d: %w", file, q.line, err)
			}
			rank := q.rankIn(found)
			if misses && (rank == 0 || rank > 5) {
				fmt.Fprintf(out, "%.200q\n  expected %q\n  found    %q\n", q.Query, q.Expect, found[:min(5, len(found))])
			}
			these, halves[q.half()] = append(these, rank), append(halves[q.half()], rank)
		}
		these.print(table, filepath.Base(file))
		all = append(all, these...)
	}
	if len(all) == 0 {
		return errors.New("the query files hold no query")
	}
	halves[0].print(table, "half A")
	halves[1].print(table, "half B")
	all.print(table, "all")
	return table.Flush()
}

// labelsOf returns each tool's label, service/tool, by the path that a search prints.
func labelsOf(snapshot *catalog.Snapshot) map[string]string {
	labels := map[string]string{}
	for _, service := range snapshot.Services {
		for _, tool := range service.Tools {
			labels[tool.Path] = service.Name + "/" + tool.Name
		}
	}
	return labels
}

// ranking returns the labels of the tools that a search finds, best first.
func ranking(index *search.Index, query string, labels map[string]string) ([]string, error) {
	text, err := index.Search(search.Query{Query: query, Limit: depth, DetailLevel: search.NamesOnly})
	if err != nil {
		return nil, err
	}
	var result struct{ Matches []struct{ Tool string } }
	if err := json.Unmarshal(text, &result); err != nil {
		return nil, err
	}
	var found []string
	for _, match := range result.Matches {
		found = append(found, labels[match.Tool])
	}
	return found, nil
}

// ranks holds, for each query, the place of its first expected tool, or 0.
type ranks []int

// hits returns the percentage of queries with an expected tool among the first k.
func (r ranks) hits(k int) float64 {
	found := slices.DeleteFunc(slices.Clone(r), func(rank int) bool { return rank == 0 || rank > k })
	return 100 * float64(len(found)) / float64(len(r))
}

// reciprocal returns the mean reciprocal rank.
func (r ranks) reciprocal() (mean float64) {
	for _, rank := range r {
		if rank > 0 {
			mean += 1 / float64(rank*len(r))
		}
	}
	return mean
}

func (r ranks) print(table io.Writer, name string) {
	if len(r) > 0 {
		fmt.Fprintf(table, "%s\t%d\t%.1f%%\t%.1f%%\t%.1f%%\t%.3f\n", name, len(r), r.hits(1), r.hits(5), r.hits(depth), r.reciprocal())
	}
}
