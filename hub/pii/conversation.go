package pii

// A Conversation masks the parts of one request to a model, in order. A value
// that was detected, or whose token appeared, is masked wherever it recurs,
// with or without the words that identified it. Later parts never change the
// masking of earlier ones. It is not safe for concurrent use.
type Conversation struct{ masker masker }

// NewConversation returns a conversation that knows no value yet.
func (e *Engine) NewConversation(tally *Tally) *Conversation {
	return &Conversation{masker: masker{Engine: e, remembers: true, tally: tally}}
}

// MaskJSON masks the next part as Engine.MaskJSON does, and remembers its values.
func (c *Conversation) MaskJSON(part []byte) ([]byte, error) { return c.MaskMember("", part) }

// MaskMember is MaskJSON for the value of a key, which may say what the value is.
func (c *Conversation) MaskMember(key string, value []byte) ([]byte, error) {
	return c.masker.boundedJSON(value, key)
}

// Observe remembers the values of the tokens in a part that must stay as it is.
func (c *Conversation) Observe(part []byte) { c.masker.observe(string(part)) }
