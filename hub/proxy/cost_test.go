package proxy

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"speedwave/hub/pii"
)

// users returns a list of 100, with no other members that would dilute the cost.
func users() string {
	given := strings.Fields("Anna Piotr Maria Tomasz Katarzyna James Emily Robert Sarah Michael")
	family := strings.Fields("Nowak Mazur Krawczyk Kaczmarek Pawlak Johnson Williams Miller Anderson Thompson")
	var rows []string
	for i := range 100 {
		first, last := given[i%10], family[i/10]
		rows = append(rows, fmt.Sprintf(`{"id":%d,"name":"%s %s","email":"%s@northwind.example"}`,
			100+i, first, last, strings.ToLower(first+"."+last)))
	}
	return "[" + strings.Join(rows, ",") + "]"
}

// TestWhatAliasesCost counts a model's tokens with Anthropic's published tokenizer. With -v it prints the figures.
func TestWhatAliasesCost(t *testing.T) {
	tools := os.Getenv("SPEEDWAVE_TEST_NODE_TOOLS")
	if tools == "" {
		t.Skip("needs npm packages: run scripts/install-node-tools FOLDER and set SPEEDWAVE_TEST_NODE_TOOLS=FOLDER")
	}
	for _, c := range []struct {
		person  string
		aliases int
		most    float64
	}{{"off", 100, 5}, {"tokenize", 200, 35}} {
		s := newStack(t, pii.Rules{Categories: map[string]string{"person": c.person}})
		sealed := s.engine.MaskText(users(), nil)
		sent, _ := s.send(`{"system":` + encode(sealed) + `}`)
		var shown struct{ System string }
		s.must(json.Unmarshal([]byte(sent), &shown))

		count := exec.Command("node", "--print", `JSON.stringify(JSON.parse(fs.readFileSync(0)).map(require("@anthropic-ai/tokenizer").countTokens))`)
		count.Dir, count.Stdin, count.Stderr = tools, strings.NewReader(encode([]string{users(), sealed, shown.System})), os.Stderr
		output, err := count.Output()
		s.must(err)
		var cost [3]float64
		s.must(json.Unmarshal(output, &cost))
		more := 100 * (cost[2]/cost[0] - 1)
		t.Logf("person: %s: %v tokens in clear, %v sealed, %v with aliases (%+.1f%%)", c.person, cost[0], cost[1], cost[2], more)
		if n := strings.Count(shown.System, ":TOKEN_"); more > c.most || n != c.aliases {
			t.Errorf("person: %s: %d aliases cost %.1f%% more, want %d for at most %v%%", c.person, n, more, c.aliases, c.most)
		}
	}
}
