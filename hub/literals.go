package hub

import (
	"fmt"
	"strings"

	"speedwave/hub/sandbox"
)

// readSource returns what the tokens and values in a script's literals stand for. A value in clear tests a guess
// against tokens as mask does, so it is counted and capped likewise.
func (x *execution) readSource(code string) sandbox.Meanings {
	if len(code) > sandbox.MaxScriptBytes {
		return sandbox.Meanings{} // it is refused
	}
	reading := x.script.ReadSource(code, sandbox.MaxMasks)
	x.masks.Add(int64(reading.Guesses))
	if reading.Unread > 0 {
		x.notices.add(fmt.Sprintf("Only the first %d addresses and numbers that the script spells out equal those in results, "+
			"which are tokens. The other %d do reach a service as they are written.", reading.Guesses, reading.Unread))
	}
	return sandbox.Meanings{Texts: reading.Texts, Numbers: reading.Numbers}
}

// noteStrangers tells of the names in the source that no result holds. The model cannot see that a name from a prompt
// is inflected or misspelt, or that a token is damaged, and would take an empty answer for the truth.
func (x *execution) noteStrangers() {
	for _, token := range x.script.Damaged() {
		x.notices.add("The token " + token + " in the script is damaged or not known any more, so it equals no value " +
			"and the answer may be wrong. Copy it whole, or read its source again.")
	}
	for _, name := range x.script.Strangers() {
		notice := "The name " + name.Token + " occurs in none of the results."
		if len(name.Nearest) > 0 {
			notice += " It may be inflected or misspelt. The nearest that do: " + strings.Join(name.Nearest, ", ")
		}
		x.notices.add(notice)
	}
}
