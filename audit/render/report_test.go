package render

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"image/color"
	"image/png"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"speedwave/audit"
)

var screenshot = flag.String("screenshot", "", "write a picture of the sample report to this absolute path")

func report(t *testing.T, dir string) string {
	t.Helper()
	var out strings.Builder
	check(t, WriteReport(&out, dir, ReportOptions{Project: "acme"}))
	return out.String()
}

func wantAll(t *testing.T, page string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(page, part) {
			t.Errorf("the page lacks %q", part)
		}
	}
}

func TestReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := writeStory(t)
		page := report(t, dir)
		wantAll(t, page, "Hash chain intact", "<strong>3.9kB</strong>", "TIMEOUT: no answer", "refused by terminal",
			"the user refused", "each bar is 1 second", "--execution aaaaaa01", "{&#34;id&#34;:1}")
		if strings.Contains(page, "Left out") || strings.Contains(page, "ZgotmplZ") {
			t.Errorf("the page is incomplete:\n%s", page)
		}
		path := filepath.Join(dir, "audit-calls.jsonl")
		stored, err := os.ReadFile(path)
		check(t, err)
		check(t, os.WriteFile(path, bytes.Replace(stored, []byte("WRITE"), []byte("READ"), 1), 0o600))
		wantAll(t, report(t, dir), "Hash chain broken", "record 6 was edited")
	})
	wantAll(t, report(t, t.TempDir()), "No records", "No scripts.")
}

func TestReportIsBoundedAndSaysSo(t *testing.T) {
	dir := t.TempDir()
	w := mustOpen(t, dir, audit.Calls)
	for i := range 600 {
		check(t, w.Append(audit.Record{Event: audit.EventExecute, Execution: fmt.Sprint(i), Code: strings.Repeat("x", 9<<10)}))
	}
	check(t, w.Append(audit.Record{Event: audit.EventExecute, Execution: "e1"}))
	for n := 1; n <= 300; n++ {
		call := numbered(n)
		if n == 299 {
			call.Target = updateIssue
		}
		check(t, w.Append(call, audit.Record{Event: audit.EventResult, Execution: "e1", Call: n, Target: call.Target, Outcome: audit.Succeeded}))
	}
	page := report(t, dir)
	listed := strings.Count(page, "<details")
	wantAll(t, page, "<strong>601</strong>", fmt.Sprintf("Left out: %d older scripts", 601-listed),
		"Left out: 249 more steps", "{&#34;id&#34;:299}", "Only the start of this script is shown", "unfinished")
	if len(page) > listBudget*5/4 {
		t.Errorf("the page has %d bytes", len(page))
	}
}

// writeWorkday writes a made-up day of a project.
func writeWorkday(t *testing.T, dir string) {
	random := rand.New(rand.NewPCG(1, 2))
	calls, hub, proxy := mustOpen(t, dir, audit.Calls), mustOpen(t, dir, audit.Hub), mustOpen(t, dir, audit.Proxy)
	const code = "const ids = await redmine.listIssueIds({ project: \"shop\", status: \"open\" });\n" +
		"const { results } = await batch(ids.map((id) => redmine.getIssue({ id })));\n" +
		"await redmine.updateIssue({ id: results[0].id, notes: \"Triaged\" });"
	time.Sleep(26*365*24*time.Hour + 9*time.Hour)
	for left := 90; left >= 0; left-- {
		time.Sleep(time.Duration(random.IntN(640)) * time.Second)
		done := audit.Record{Event: audit.EventDone, Execution: fmt.Sprintf("%016x", random.Uint64()), Outcome: audit.Succeeded, ModelBytes: 900}
		start := time.Now()
		call := func(target audit.Target, params string, fails bool) {
			done.Calls++
			result := audit.Record{Event: audit.EventResult, Execution: done.Execution, Call: done.Calls, Target: target, Outcome: audit.Succeeded,
				DurationMS: audit.Millis(time.Duration(15+random.IntN(90)) * time.Millisecond), WorkerBytes: 800 + random.Int64N(5000)}
			if fails {
				result.Outcome, result.Error = audit.Failed, "TOOL_ERROR"
			}
			done.WorkerBytes += result.WorkerBytes
			check(t, calls.Append(audit.Record{Event: audit.EventCall, Execution: done.Execution, Call: done.Calls, Target: target, Params: []byte(params)}))
			time.Sleep(time.Duration(result.DurationMS * 1e6))
			check(t, calls.Append(result))
		}
		if left%3 == 0 {
			check(t, calls.Append(audit.Record{Event: audit.EventExecute, Execution: done.Execution, Client: "claude-code", Code: code}))
			call(audit.Target{Type: "READ", Service: "redmine", Method: "listIssueIds"}, `{"project":"shop","status":"open"}`, false)
			for id := range 2 + random.IntN(1+min(left, 14)) {
				call(getIssue, fmt.Sprintf(`{"id":%d}`, 4100+id), left > 0 && random.IntN(25) == 0)
			}
			call(updateIssue, `{"id":4100,"notes":"Triaged"}`, false)
		} else {
			check(t, calls.Append(audit.Record{Event: audit.EventExecute, Execution: done.Execution, Code: `const merged = await gitlab.listMergeRequests({ state: "merged" });`}))
			call(audit.Target{Type: "READ", Service: "gitlab", Method: "listMergeRequests"}, `{"state":"merged"}`, false)
		}
		if remove := (audit.Target{Type: "DELETE", Service: "gitlab", Method: "deleteBranch"}); left%12 == 1 {
			check(t, calls.Append(audit.Record{Event: audit.EventApproval, Execution: done.Execution, Target: remove, Answer: audit.Approved, By: "elicitation"}))
			call(remove, `{"branch":"fix-cart"}`, false)
		}
		done.DurationMS = audit.Millis(time.Since(start))
		check(t, calls.Append(done))
		check(t, hub.Append(audit.Record{Event: audit.EventCounter, Layer: audit.ToolResult, Category: "EMAIL", Action: "tokenized", Count: done.Calls * 2}, audit.Record{Event: audit.EventCounter, Layer: audit.ToolResult, Category: "PHONE", Action: "tokenized", Count: 1 + done.Calls/2},
			audit.Record{Event: audit.EventCounter, Layer: audit.ToolArguments, Category: "EMAIL", Action: "restored", Count: 1}))
		check(t, proxy.Append(audit.Record{Event: audit.EventRequest, Path: "/v1/messages", Status: 200, Outcome: audit.Succeeded}, audit.Record{Event: audit.EventCounter, Layer: audit.ModelRequest, Category: "EMAIL", Action: "tokenized", Count: 3}, audit.Record{Event: audit.EventCounter, Layer: audit.ModelRequest, Category: "API_KEY", Action: "tokenized", Count: 1}))
	}
}

// chromium opens a page with no way to the network, and returns its output.
func chromium(t *testing.T, page string, args ...string) string {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("needs Chromium: apt-get install chromium")
	}
	home := t.TempDir()
	path := filepath.Join(home, "report.html")
	check(t, os.WriteFile(path, []byte(page), 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, append(args, "--headless", "--no-sandbox", "--disable-gpu", "--hide-scrollbars",
		"--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+home, "file://"+path)...)
	cmd.Env = append(os.Environ(), "HOME="+home)
	out, err := cmd.Output()
	check(t, err)
	return string(out)
}

func TestReportInChromium(t *testing.T) {
	t.Run("text stays text", func(t *testing.T) {
		// Without its policy, the page has only escaping to protect it.
		page := strings.Replace(report(t, writeHostile(t)), "Content-Security-Policy", "none", 1)
		dom := chromium(t, page, "--dump-dom")
		wantAll(t, dom, "<title>acme", `\u202e\udb40\udc41\u007f&lt;/pre&gt;&lt;script&gt;`)
		if strings.Contains(page, "<script") || strings.Contains(page, "<img") || strings.Contains(dom, "\u202e") {
			t.Errorf("a record's text became part of the page:\n%s", dom)
		}
	})
	t.Run("charts are drawn", func(t *testing.T) {
		dir := t.TempDir()
		synctest.Test(t, func(t *testing.T) { writeWorkday(t, dir) })
		path := *screenshot
		if path == "" {
			path = filepath.Join(dir, "report.png")
		}
		chromium(t, report(t, dir), "--screenshot="+path, "--window-size=1240,1140")
		file, err := os.Open(path)
		check(t, err)
		defer file.Close()
		picture, err := png.Decode(file)
		check(t, err)
		reads := 0
		for y := range picture.Bounds().Dy() {
			for x := range picture.Bounds().Dx() {
				if color.RGBAModel.Convert(picture.At(x, y)) == (color.RGBA{0x3b, 0x7d, 0xdd, 0xff}) {
					reads++
				}
			}
		}
		if reads < 20_000 {
			t.Errorf("only %d pixels have the colour of reads", reads)
		}
	})
}
