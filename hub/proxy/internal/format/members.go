package format

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
	"speedwave/hub/text"
)

// A Sort says what a member of an API's object is. A member that is of several forms has several sorts. One of no sort,
// such as one that the API has gained since, is masked in a request and left as it is in a reply.
type Sort uint8

// The sorts.
const (
	// Parts are objects of the API, or a list of them, whose own members are looked up in turn.
	Parts Sort = 1 << iota
	// Text is masked in a request, and restored in a reply.
	Text
	// Name is an id, a constant or a name, or a list of them. A token would make it illegal, or another than elsewhere.
	Name
	// Opaque is what the provider has made, and must get back unchanged.
	Opaque
	// Schema is masked, but the names of its properties stay.
	Schema
	// Input is a tool's. It is masked, but keys stay that have stayed in a schema.
	Input
	// Media is an image or the like in base64, or its address.
	Media
	// Stored refers to history or data that the provider holds. A request that has it is refused.
	Stored
)

// Members has the sorts of an API's members. An entry is a key, or "owner.key" for that key only in an object whose type
// or own key is owner.
type Members map[string]Sort

// NewMembers returns the table that has the entries of each list, which white space separates.
func NewMembers(lists map[Sort]string) Members {
	table := Members{}
	for sort, list := range lists {
		for _, entry := range strings.Fields(list) {
			table[entry] |= sort
		}
	}
	return table
}

// Of returns the sort of a member. owners are the type and the key of its object.
func (m Members) Of(key string, owners ...string) Sort {
	for _, owner := range owners {
		if sort, ok := m[owner+"."+key]; ok {
			return sort
		}
	}
	return m[key]
}

// Parse reads a body, and opens all its Parts.
func (m Members) Parse(body []byte) (*Node, error) {
	return Parse(body, func(key string) bool { return m[key]&Parts != 0 })
}

// Edit returns a body with the changes that edit makes to its nodes. What is no JSON object stays as it is.
func (m Members) Edit(body []byte, edit func(root *Node)) []byte {
	if root, err := m.Parse(body); err == nil {
		edit(root)
		return root.Bytes()
	}
	return body
}

// A Masker masks the members of one request by their sorts.
type Masker struct {
	*pii.Turn
	members Members
	order   []string
	kept    map[string]bool   // the names in schemas that would have been masked
	stopped map[string]string // why each call with this id did not run
}

// NewMasker returns a masker that takes a body's members in the order in which the provider's cache reads them, so that
// a new message cannot change what precedes it: those with these keys, and then the rest.
func (m Members) NewMasker(turn *pii.Turn, order ...string) *Masker {
	return &Masker{turn, m, order, map[string]bool{}, map[string]string{}}
}

// A Place says where an object stands.
type Place struct {
	Key string // of the object, or of its list
	// Depth counts the members "content" above it: 1 for a message's block, and more for what lies in a block.
	Depth int
}

// InMessage is the place of a message's blocks.
var InMessage = Place{"content", 1}

// Walk masks an object, or a list of them. enter sees each object first, and may mask it or its members in its own way.
func (m *Masker) Walk(n *Node, at Place, enter func(*Node, Place) error) (err error) {
	children, kind := n.Children, n.Text("type")
	if at.Key == "" {
		rank := func(n *Node) uint { return uint(slices.Index(m.order, n.Key)) } // -1 becomes the largest
		children = slices.Clone(children)
		slices.SortStableFunc(children, func(a, b *Node) int { return cmp.Compare(rank(a), rank(b)) })
	}
	if n.Raw()[0] == '{' {
		err = enter(n, at)
	}
	for _, child := range children {
		inner := Place{cmp.Or(child.Key, at.Key), at.Depth}
		if child.Key == "content" {
			inner.Depth++
		}
		switch sort := m.members.Of(child.Key, kind, at.Key); {
		case err != nil || n.masked || child.masked:
		case sort == Stored && !slices.Contains([]string{"null", `""`, "[]"}, string(child.Raw())):
			err = LeansOn(strings.TrimPrefix(cmp.Or(kind, at.Key)+"."+child.Key, "."))
		case child.Opened:
			err = m.Walk(child, inner, enter)
		default:
			err = m.Mask(child, sort)
		}
	}
	return err
}

// LeansOn is the refusal of a request for a member that is Stored.
func LeansOn(member string) Refusal {
	return Refusal{Status: http.StatusBadRequest, Message: fmt.Sprintf(
		"nothing was sent, because %q leans on what the provider holds, and the proxy must see all of a conversation "+
			"to mask it and restore its reply; send the whole history and its files in the request", member)}
}

var (
	handles   = text.Pattern(`^(?:"[^ @\\"]*"|[\[\],\s])*$`)
	legalName = text.Pattern(`^"[A-Za-z_$#][\w./$-]*"$`)
)

// Mask masks a member that was not opened. A Name or Opaque that does not look like one is masked too.
func (m *Masker) Mask(n *Node, sort Sort) error {
	raw := n.Raw()
	isHandle := raw[0] == '"' && !bytes.ContainsAny(raw, ` @\`) || raw[0] == '[' && handles().Match(raw)
	if sort&(Name|Opaque) != 0 && isHandle {
		return nil
	}
	value, err := m.MaskMember(n.Key, raw)
	if err != nil {
		return err
	}
	if (sort == Schema || sort == Input && len(m.kept) > 0) && !bytes.Equal(value, raw) {
		value = m.keepNames(raw, value, sort)
	}
	n.Set(value)
	// A key that is spelled like an API's own stays, even if it is a keyword of the project.
	if strings.Trim(n.Key, "abcdefghijklmnopqrstuvwxyz_") == "" {
		return nil
	}
	key, err := m.MaskMember("", mcpwire.AppendQuoted(nil, n.Key))
	if err == nil && mcpwire.Text(key) != n.Key {
		n.from, n.edited = n.start, bytes.Join([][]byte{key, value}, []byte(":"))
	}
	return err
}

// keepNames puts the names of properties back into a masked value, which has the same literals in the same order.
func (m *Masker) keepNames(value, masked []byte, sort Sort) []byte {
	var out []byte
	done := 0
	after := literals(masked)
	for i, l := range literals(value) {
		name := value[l.start:l.end]
		switch {
		case !l.names || bytes.Equal(name, masked[after[i].start:after[i].end]):
			continue
		case sort == Schema && legalName().Match(name):
			m.kept[string(name)] = true
		case !m.kept[string(name)]:
			continue
		}
		out, done = append(append(out, masked[done:after[i].start]...), name...), after[i].end
	}
	return append(out, masked[done:]...)
}

// A literal is the place of a key or a scalar in JSON. names says that it is a key, or refers to one in a schema.
type literal struct {
	start, end int
	names      bool
}

func literals(doc []byte) (all []literal) {
	_, _ = mcpwire.Walk(doc, func(r *mcpwire.Reader) { // doc has been read before
		var read func(names bool) []byte
		read = func(names bool) []byte {
			switch r.Peek() {
			case '{':
				return r.Pairs(func() {
					key := string(read(true))
					read(key == `"required"` || key == `"$ref"`)
				})
			case '[':
				return r.Items(func() { read(names) })
			}
			value := r.Value()
			all = append(all, literal{r.Offset() - len(value), r.Offset(), names})
			return value
		}
		read(false)
	})
	return all
}
