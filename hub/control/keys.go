package control

// KeyHeader lends the model proxy a key for one request of an agent, as VARIABLE=key.
const KeyHeader = "Speedwave-Key"

// The variables in which clients find the keys of Anthropic and of OpenAI.
var (
	AnthropicKeys = []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"}
	OpenAIKeys    = []string{"OPENAI_API_KEY"}
)

// StandIn is what an agent has in a key's place. It never changes, as Claude Code asks about each key that is new.
func StandIn(variable string) string { return "speedwave-stand-in-for-" + variable }
