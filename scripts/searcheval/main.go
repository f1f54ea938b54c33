// Command searcheval measures how well search_tools ranks a catalogue's tools
// for labelled queries. docs/search.md describes the two file formats.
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
	labels := map[string]string{} // by the path that a search prints
	known := map[string]bool{}
	for _, service := range snapshot.Services {
		for _, tool := range service.Tools {
			label := service.Name + "/" + tool.Name
			labels[tool.Path], known[label] = label, true
		}
	}
	index := search.New(snapshot, nil)

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "set\tqueries\thit@1\thit@5\thit@10\tMRR@10")
	var all ranks
	var halves [2]ranks
	for _, file := range queryFiles {
		queries, err := readQueries(file, known)
		if err != nil {
			return err
		}
		var these ranks
		for _, q := range queries {
			found, err := ranking(index, q.Query, labels)
			if err != nil {
				return fmt.Errorf("%s:%d: %w", file, q.line, err)
			}
			rank := 1 + slices.IndexFunc(found, func(label string) bool { return slices.Contains(q.Expect, label) })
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

func (r ranks) print(table io.Writer, name string) {
	if len(r) == 0 {
		return
	}
	var hits [depth + 1]float64
	reciprocal := 0.0
	for _, rank := range r {
		if rank > 0 {
			reciprocal += 1 / float64(rank)
			for k := rank; k <= depth; k++ {
				hits[k]++
			}
		}
	}
	n := float64(len(r))
	fmt.Fprintf(table, "%s\t%d\t%.1f%%\t%.1f%%\t%.1f%%\t%.3f\n", name, len(r), 100*hits[1]/n, 100*hits[5]/n, 100*hits[depth]/n, reciprocal/n)
}
