package source

import "github.com/dop251/goja/ast"

// Usage is how a script uses names. The engine needs it to tell an unknown name that the script relies on, which gets
// an error with advice, from one that it only tests for, which must be undefined.
type Usage struct {
	globals map[string]use // the undeclared names
	members map[string]use // the names of properties
	// testsAnyMember is set by a test such as typeof x[name].
	testsAnyMember bool

	// HasGenerators says that the script defines a generator function.
	HasGenerators bool
	// Literals are the texts that the script spells out, but for those that it only compares with.
	Literals []string
	// Hooks are those that the script calls, in the order of its function's parameters.
	Hooks []Hook
	// Joints are the places where the script puts a value into a text.
	Joints []Joint
}

type use uint8

const (
	read use = 1 << iota
	tested
	assigned
	called  // as name() or name.method()
	awaited // as await name.method()
)

// NeedsGlobal reports whether the script reads a global of that name, and never tests or assigns it.
func (u *Usage) NeedsGlobal(name string) bool { return u.globals[name]&(read|tested|assigned) == read }

// Calls reports whether the script calls a global or a method of it.
func (u *Usage) Calls(name string) bool { return u.globals[name]&called != 0 }

// AwaitsMethodOf reports whether the script awaits a method of a global, as it would a service's.
func (u *Usage) AwaitsMethodOf(name string) bool { return u.globals[name]&awaited != 0 }

// AssignsMember reports whether the script sets a property of that name.
func (u *Usage) AssignsMember(name string) bool { return u.members[name]&assigned != 0 }

// TestsMember reports whether the script may be asking if a property exists.
func (u *Usage) TestsMember(name string) bool {
	return u.members[name]&tested != 0 || u.testsAnyMember && u.members[name] == 0
}

// note records a use of an expression that is a name or a property.
func (s *surveyor) note(expression ast.Expression, how use) {
	switch n := expression.(type) {
	case *ast.Identifier:
		s.references = append(s.references, reference{n.Name.String(), s.scope, how})
	case *ast.DotExpression:
		s.members[n.Identifier.Name.String()] |= how
	case *ast.BracketExpression:
		s.testsAnyMember = s.testsAnyMember || how == tested
	case *ast.OptionalChain:
		s.note(n.Expression, how)
	}
}

// noteCondition records a property that is tested. A bare name is not: only typeof can test for one.
func (s *surveyor) noteCondition(condition ast.Expression) {
	if _, isName := condition.(*ast.Identifier); !isName {
		s.note(condition, tested)
	}
}

// rootOf returns the a of a.b.c, and any other expression as it is.
func rootOf(expression ast.Expression) ast.Expression {
	if member, ok := expression.(*ast.DotExpression); ok {
		return rootOf(member.Left)
	}
	return expression
}
