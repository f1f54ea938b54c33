package hub

import (
	"encoding/json"
	"sync"

	"speedwave/hub/pii"
)

// echoes are the values that a script has had restored. Many are recognised
// only by the words around them, as a password is by its key, and a worker may
// quote one back without those words: "no match for …". So from the first
// restored value on, results are also searched for the values themselves.
type echoes struct {
	mu           sync.Mutex
	engine       *pii.Engine
	conversation *pii.Conversation
}

// expect notes the values of the tokens in a call's arguments.
func (e *echoes) expect(engine *pii.Engine, arguments []byte, tally *pii.Tally) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.conversation == nil {
		e.engine, e.conversation = engine, engine.NewScriptConversation(tally)
	}
	e.conversation.Observe(arguments)
}

// maskJSON masks a value under the engine's rules, and the echoes in it too.
func (e *echoes) maskJSON(engine *pii.Engine, value []byte, tally *pii.Tally) ([]byte, error) {
	value, maskedBy, err := e.mask(value)
	if err != nil || maskedBy == engine { // it differs if the rules have changed since
		return value, err
	}
	return engine.MaskForScript(value, tally)
}

// maskText masks the echoes in a text, which may still hold other values.
func (e *echoes) maskText(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	masked, _, err := e.mask(quoted)
	if err != nil || json.Unmarshal(masked, &text) != nil {
		return "The worker's message is held back because it cannot be masked."
	}
	return text
}

// mask returns the value as it is, and no engine, if nothing has been restored.
func (e *echoes) mask(value []byte) ([]byte, *pii.Engine, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.conversation == nil {
		return value, nil, nil
	}
	masked, err := e.conversation.MaskJSON(value)
	return masked, e.engine, err
}
