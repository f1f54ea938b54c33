package clients

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlTables edits TOML a whole table at a time.
type tomlTables struct{}

func (tomlTables) exact(text []byte) (map[string]any, error) {
	data := map[string]any{}
	err := toml.Unmarshal(text, &data)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := syntax.Position()
		err = fmt.Errorf("line %d, column %d: %s", line, column, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return data, err
}

func (t tomlTables) standard(text []byte) ([]byte, error) {
	data, err := t.exact(text)
	if err != nil {
		return nil, err
	}
	return json.Marshal(data)
}

func (t tomlTables) set(text []byte, path []string, value any) ([]byte, error) {
	table, err := toml.Marshal(nest(path, value))
	if err != nil {
		return nil, err
	}
	// The encoder opens each parent table, and the file may have opened it already.
	table = bytes.SplitAfterN(table, []byte("\n"), len(path))[len(path)-1]
	if text, err = t.remove(text, path); err != nil {
		return nil, err
	}
	end := []byte(newline(text))
	if len(text) > 0 {
		text = slices.Concat(bytes.TrimSuffix(text, end), end, end)
	}
	return slices.Concat(text, bytes.ReplaceAll(table, []byte("\n"), end)), nil
}

// remove drops the lines of every header and key at or below path, and the
// blank line before a header.
func (tomlTables) remove(text []byte, path []string) ([]byte, error) {
	var parser unstable.Parser
	parser.Reset(text)
	var kept []byte
	var table []string
	done := 0
	for parser.NextExpression() {
		expression := parser.Expression()
		key, where := slices.Clone(table), expression.Raw
		header := expression.Kind != unstable.KeyValue
		if header {
			key = nil
		}
		for parts := expression.Key(); parts.Next(); {
			key = append(key, string(parts.Node().Data))
			if header {
				table, where = key, parts.Node().Raw
			}
		}
		if !header && len(key) < len(path) && slices.Equal(key, path[:len(key)]) {
			return nil, fmt.Errorf("%s is an inline table", strings.Join(key, "."))
		}
		if len(key) < len(path) || !slices.Equal(key[:len(path)], path) {
			continue
		}
		start := bytes.LastIndexByte(text[:where.Offset], '\n') + 1
		kept = append(kept, text[done:start]...)
		if end := newline(text); header && (bytes.HasSuffix(kept, []byte(end+end)) || string(kept) == end) {
			kept = kept[:len(kept)-len(end)]
		}
		_, after, _ := bytes.Cut(text[where.Offset+where.Length:], []byte("\n"))
		done = len(text) - len(after)
	}
	return append(kept, text[done:]...), parser.Error()
}
