package pii

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"speedwave/hub/internal/tooloutput"
)

// ratio reports the median of the time of work over that of baseline, run in turn.
func ratio(b *testing.B, unit string, work, baseline func()) {
	var ratios []float64
	for b.Loop() {
		start := time.Now()
		work()
		middle := time.Now()
		baseline()
		ratios = append(ratios, float64(middle.Sub(start))/float64(time.Since(middle)))
	}
	slices.Sort(ratios)
	b.ReportMetric(ratios[len(ratios)/2], unit)
	b.ReportMetric(0, "ns/op")
}

func decoding(b *testing.B, doc []byte) func() {
	return func() {
		var v any
		if err := json.Unmarshal(doc, &v); err != nil {
			b.Fatal(err)
		}
	}
}

func maskingJSON(b *testing.B, e *Engine, doc []byte) func() {
	return func() {
		if _, err := e.MaskJSON(doc, nil); err != nil {
			b.Fatal(err)
		}
	}
}

var textFile = flag.String("text", "", "a file for BenchmarkToolOutput to mask in place of generated output")

// The baseline decodes the text as one JSON string, which is encoding/json's fastest case.
func BenchmarkToolOutput(b *testing.B) {
	e, text := newEngine(b, Rules{}), tooloutput.Text(1<<20)
	if *textFile != "" {
		content, err := os.ReadFile(*textFile)
		if err != nil {
			b.Fatal(err)
		}
		text = string(content)
	}
	doc, _ := json.Marshal(text)
	b.Run("text", func(b *testing.B) { ratio(b, "decodes", func() { e.MaskText(text, nil) }, decoding(b, doc)) })
	b.Run("JSON string", func(b *testing.B) { ratio(b, "decodes", maskingJSON(b, e, doc), decoding(b, doc)) })
}

func BenchmarkRowsWithAddresses(b *testing.B) {
	rows := make([]string, 4000)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"id":%d,"mail":"customer%[1]d@example.com","note":%q,"open":true,"updated":"2026-03-14T09:26:53Z"}`,
			i, strings.Repeat("Asked about the delivery date. ", 5))
	}
	e, doc := newEngine(b, Rules{}), []byte("["+strings.Join(rows, ",")+"]")
	ratio(b, "decodes", maskingJSON(b, e, doc), decoding(b, doc))
}

// Ten times the text should take about ten times as long, also when it is all near misses.
func BenchmarkTenfold(b *testing.B) {
	e := newEngine(b, Rules{})
	for _, unit := range []string{
		"{", "<a>", "name:Aa Bb,", "a:\"", "a:\n", "['", "Aa <a@", "1234567a ",
		"1", "1 ", "1-", "(1)", "a@", "a@b.co", "a.", `\`, "%25", "sk-ant-", "eyJ-", "password=", `password:\"`, "token:a,", "a://b:", "Cookie:",
		"password to ", "password:\n", "1:1234567\n", "authorization:a", "A_KEY=", "mysql -p", "A.", "ENV TOKEN ", "PASSWORD '", "[A:TOKEN_", "phone 1234567 ", "1234567,\n", "1234567,", "x\",1234567,\"y\n", "1234567,1234567;1234567\n",
		"password,a\n", "a,\"b\n", `a,password\n`, "INTO t (", "INTO t (a)\n-- ", "INTO t (pwd) VALUES ('", `[["`, `["pwd"],"a":[[`, `["],a:[[`, "<td>", "<td><b", "${", "${PWD:-", "a_", "/hooks", "a:b@", `f("pwd",`,
		"a||'", "key=", "password  a\n", `pwd=a\t`, "a.(", "\"\"", " ", "-", "Ab", "Ab/", "AbAbAbAbAbAbAbAb\n", armour("BEGIN", "PRIVATE"),
		"Mark ", "Anna ", "Anna, ", "Ab-", "A. ", "Mr ", "Jan van ", "JAN ", "jan ", "Łą", "Thanks,\n", "ul. 1 ", "1 Way ", "00-000 A ", "born 1 ",
		"passport no 1 ", "AB 123456 ",
	} {
		small := strings.Repeat(unit, 20_000/len(unit))
		large := strings.Repeat(small, 10)
		b.Run(fmt.Sprintf("%.12s", unit), func(b *testing.B) {
			ratio(b, "times", func() { e.MaskText(large, nil) }, func() { e.MaskText(small, nil) })
		})
	}
}
