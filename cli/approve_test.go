package cli

import (
	"strings"
	"testing"

	"speedwave/compose/runtime/local"
)

func TestApprove(t *testing.T) {
	t.Parallel()
	r := newRig(t, local.Name)
	r.run("worker", "add", "crm", "--url", r.serve(serveMCP(thirdParty())).URL+"/mcp")
	r.up()
	r.fails("in a terminal", "approve")

	approve := r.command("approve")
	await, press := r.onTerminal(approve)
	const prompt = "deny all: "
	const script = `const r = await batch([1, 2].map((id) => crm.eraseNote({id, by: "kim@example.com\u009b"}))); return 2 - r.errors.length`

	await("waiting for calls")
	press("a\n") // typed before any question, so it answers none
	await("a\r\n")
	for _, c := range []struct {
		keys []string
		want string
	}{
		{[]string{"n\n", "\n", "maybe\n", " Y \n"}, "1"},
		{[]string{"a\n"}, "2"},
		{[]string{"d\n"}, "0"},
	} {
		var out strings.Builder
		exec := r.command("exec", script)
		exec.Stdout = &out
		if err := exec.Start(); err != nil {
			t.Fatal(err)
		}
		for i, keys := range c.keys {
			if shown := await(prompt); i == 0 && !strings.Contains(shown, `"by": "kim@example.com\u009b"`) {
				t.Errorf("the question is %q", shown)
			}
			press(keys)
		}
		if err := exec.Wait(); err != nil || strings.TrimSpace(out.String()) != c.want {
			t.Errorf("after %q the script returned %s, %v", c.keys, out.String(), err)
		}
	}

	abandoned := r.command("exec", script)
	if err := abandoned.Start(); err != nil {
		t.Fatal(err)
	}
	await(prompt)
	_ = abandoned.Process.Kill()
	_ = abandoned.Wait()
	await("no longer waits")

	press("\x03")
	if err := approve.Wait(); err != nil {
		t.Errorf("Ctrl-C ends it with %v", err)
	}
}

func TestDisplayShowsEveryCharacterHarmlessly(t *testing.T) {
	got := displayArguments([]byte("{\"id\":9007199254740993,\"text\":\"ż\\u001b[2J\\n\u009b\u202e\u200b\x7f\U000e0041\"}"))
	want := `{
  "id": 9007199254740993,
  "text": "ż\u001b[2J\n\u009b\u202e\u200b\u007f\udb40\udc41"
}`
	if got != want {
		t.Errorf("got %q", got)
	}
}
