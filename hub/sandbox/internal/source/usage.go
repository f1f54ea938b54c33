package source

import "github.com/dop251/goja/ast"

// Usage tells a name that a script relies on from one whose presence it only
// tests. The first deserves an error that teaches; the second must be undefined.
type Usage struct {
	globals map[string]bool // undeclared names; false if tested or assigned
	members map[string]use
	// receivers are the names that methods are called on; true if one is awaited.
	receivers map[string]bool
	// testsAnyMember is set by a test such as typeof x[name].
	testsAnyMember bool

	// HasGenerators says that the script defines a generator function.
	HasGenerators bool
	// Literals are the texts that the script spells out, but for those that it only compares with.
	Literals []string
	Hooks    []Hook
	Joints   []Joint
}

type use uint8

const (
	read use = 1 << iota
	tested
	assigned
)

// NeedsGlobal reports whether the script reads a global of that name, and
// never tests or assigns it.
func (u *Usage) NeedsGlobal(name string) bool { return u.globals[name] }

// CallsMethodOf reports whether the script holds a call such as name.f() or name.a.f().
func (u *Usage) CallsMethodOf(name string) bool {
	_, ok := u.receivers[name]
	return ok
}

// AwaitsMethodOf reports whether it awaits such a call, as it would a service's.
func (u *Usage) AwaitsMethodOf(name string) bool { return u.receivers[name] }

// AssignsMember reports whether the script sets a property of that name.
func (u *Usage) AssignsMember(name string) bool { return u.members[name]&assigned != 0 }

// TestsMember reports whether the script may be asking if a property exists.
func (u *Usage) TestsMember(name string) bool {
	return u.members[name]&tested != 0 || u.testsAnyMember && u.members[name] == 0
}

func (s *surveyor) noteOptional(target ast.Expression) {
	if name, ok := target.(*ast.Identifier); ok {
		s.optional = append(s.optional, name.Name.String())
	}
}

func (s *surveyor) noteReceiver(expression ast.Expression, awaited bool) {
	call, ok := expression.(*ast.CallExpression)
	if !ok {
		return
	}
	for member, ok := call.Callee.(*ast.DotExpression); ok; member, ok = member.Left.(*ast.DotExpression) {
		if receiver, ok := member.Left.(*ast.Identifier); ok {
			name := receiver.Name.String()
			s.receivers[name] = s.receivers[name] || awaited
		}
	}
}

func isAsync(expression ast.Expression) bool {
	switch n := expression.(type) {
	case *ast.FunctionLiteral:
		return n.Async
	case *ast.ArrowFunctionLiteral:
		return n.Async
	}
	return false
}

func (s *surveyor) noteTest(condition ast.Expression) {
	switch n := condition.(type) {
	case *ast.DotExpression:
		s.members[n.Identifier.Name.String()] |= tested
	case *ast.BracketExpression:
		s.testsAnyMember = true
	case *ast.OptionalChain:
		s.noteTest(n.Expression)
	}
}
