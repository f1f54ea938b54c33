package main

import (
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"speedwave/hub/mcpwire"
)

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
	Annotations json.RawMessage `json:"annotations"`
}

var (
	anything = json.RawMessage(`{"type":"object"}`)
	byID     = json.RawMessage(`{"type":"object","required":["id"],"additionalProperties":false,"properties":{"id":{"type":"integer"}}}`)
	reads    = json.RawMessage(`{"readOnlyHint":true}`)
	writes   = json.RawMessage(`{"readOnlyHint":false,"destructiveHint":false}`)
)

var tools = []tool{
	{"echo", "Returns its arguments.", anything, reads},
	{"get_item", "Returns an item by id.", byID, reads},
	{"get_customer", "Returns a customer by id, with personal data and a password.", byID, reads},
	{"rows", "Returns n rows of 250 bytes, each with an address of its own.", anything, reads},
	{"slow", "Answers after ms milliseconds.", anything, reads},
	{"fail", "Fails with a message that quotes an address and the worker's credential.", anything, reads},
	{"record", "Writes its arguments to the ledger, and answers after ms milliseconds.", anything, writes},
}

func (s server) call(params json.RawMessage) []byte {
	var call struct {
		Name      string
		Arguments json.RawMessage
	}
	var args struct{ ID, N, Ms int }
	if json.Unmarshal(params, &call) != nil || json.Unmarshal(call.Arguments, &args) != nil {
		return failure("the arguments are malformed")
	}
	switch call.Name {
	case "echo":
		return success(string(call.Arguments))
	case "get_item":
		return success(fmt.Sprintf(`{"id":%d,"title":"Item %[1]d"}`, args.ID))
	case "get_customer":
		return success(fmt.Sprintf(`{"id":%d,"mail":%q,"card":"4111 1111 1111 1111","password":"Tr0ub4dor-%[1]d"}`, args.ID, address(args.ID)))
	case "rows":
		return rows(args.N)
	case "fail":
		return failure(fmt.Sprintf("no access to %s with %s", address(args.ID), s.key))
	case "record":
		// One write to a file that is opened for appending: a kill leaves all of the line or none.
		if _, err := s.ledger.Write(append(mcpwire.JSON(call.Arguments), '\n')); err != nil {
			log.Fatal(err)
		}
		fallthrough
	case "slow":
		time.Sleep(time.Duration(args.Ms) * time.Millisecond)
		return success(`{"ok":true}`)
	}
	return failure("there is no such tool")
}

func address(id int) string { return fmt.Sprintf("customer%d@example.com", id) }

func success(text string) []byte {
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}]}`, mcpwire.JSON(text))
}

func failure(text string) []byte {
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}],"isError":true}`, mcpwire.JSON(text))
}

// madeRows keeps the making of a large result out of the baseline.
var madeRows sync.Map

func rows(n int) []byte {
	if made, ok := madeRows.Load(n); ok {
		return made.([]byte)
	}
	all := make([]string, n)
	for id := range all {
		all[id] = fmt.Sprintf(`{"id":%d,"mail":%q,"open":%t,"updated":"2026-01-20T14:05:09Z","note":%q}`,
			id, address(id), id%4 == 0, strings.Repeat("Wants to hear about the refund. ", 5))
	}
	made := success("[" + strings.Join(all, ",") + "]")
	madeRows.Store(n, made)
	return made
}

// toolsPerService is as many as a large real server has.
const toolsPerService = 100

// generated returns the tools of a made-up service, the same for the same seed.
// Their words follow Zipf's law, and everyday ones are the most frequent, where a search for them costs the most.
func generated(seed uint64) []tool {
	everyday := strings.Fields("get list create update delete search project file issue user comment repository merge request status")
	random := rand.New(rand.NewPCG(seed, 0))
	zipf := rand.NewZipf(random, 1.1, 8, 8000)
	words := func(n int, separator string) string {
		picked := make([]string, n)
		for i := range picked {
			rank := zipf.Uint64()
			if rank < uint64(len(everyday)) {
				picked[i] = everyday[rank]
				continue
			}
			for letters := rand.New(rand.NewPCG(rank, 1)); len(picked[i]) < 4+int(rank%6); {
				picked[i] += string(rune('a' + letters.IntN(26)))
			}
		}
		return strings.Join(picked, separator)
	}
	all := make([]tool, toolsPerService)
	for i := range all {
		properties := make([]string, random.IntN(6))
		for p := range properties {
			properties[p] = fmt.Sprintf(`"%s_%d":{"type":"string","description":%q}`, words(1, ""), p, words(7, " "))
		}
		schema := `{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`
		all[i] = tool{fmt.Sprintf("%s_%d", words(3, "_"), i), words(5+random.IntN(25), " "), json.RawMessage(schema), reads}
	}
	return all
}
