package source

import (
	"reflect"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"
)

// A Hook is a function of the engine that a compiled script calls where JavaScript would go wrong in silence.
type Hook int

// The hooks. A Program's function takes those in [Usage.Hooks] as its arguments.
const (
	// Joined takes a value that becomes part of a text, and its index in [Usage.Joints]. It returns the value.
	Joined Hook = iota
	// Widened takes what is compared with a long integer, and returns it as a BigInt if it is a whole Number.
	Widened
	// Tested takes a value that must not be a promise, as it is tested, compared or spread. It returns the value.
	Tested
	// Each takes the callback of forEach, and whether the script can wait for it there. It returns the one to use.
	Each
	// Started takes the value of forEach. It reports whether that started async callbacks.
	Started
	// Finished follows Started. It returns a promise of the end of those callbacks, or else the value of forEach.
	Finished
	// Steadied takes what exec or test searches. It returns an equal value, in which a loop of searches takes linear time.
	Steadied
	// Text returns its argument as a template would write it.
	Text
	// Same returns its argument. It lets any expression take the place of a call in the tree.
	Same
)

// name returns the name of the hook's parameter, which no script can spell.
func (h Hook) name() unistring.String { return unistring.String([]byte{'%', 'a' + byte(h)}) }

// A Joint is the literal text around a value that a script puts into a text.
type Joint struct{ Before, After string }

// hook returns a call of a hook, which stands at the place of its first argument.
func (s *surveyor) hook(h Hook, value ast.Expression, more ...ast.Expression) *ast.CallExpression {
	s.hooks[h] = true
	return &ast.CallExpression{
		Callee: &ast.Identifier{Name: h.name(), Idx: value.Idx0()}, ArgumentList: append([]ast.Expression{value}, more...),
		LeftParenthesis: value.Idx0(), RightParenthesis: value.Idx0(),
	}
}

// declareHooks makes the hooks that the script calls its parameters.
func (s *surveyor) declareHooks(script *ast.FunctionLiteral) {
	for h, used := range s.hooks {
		if used {
			s.Hooks = append(s.Hooks, Hook(h))
			script.ParameterList.List = append(script.ParameterList.List, &ast.Binding{Target: &ast.Identifier{Name: Hook(h).name(), Idx: script.Idx0()}})
		}
	}
}

// addHooks rewrites a node whose children have been visited.
func (s *surveyor) addHooks(node any) {
	switch n := node.(type) {
	case *ast.TemplateLiteral:
		for i := 0; i < len(n.Expressions) && n.Tag == nil; i++ {
			n.Expressions[i] = s.joined(n.Expressions[i], n.Elements[i].Parsed.String(), n.Elements[i+1].Parsed.String())
		}
	case *ast.BinaryExpression:
		switch n.Operator {
		case token.PLUS:
			if before, isText := literalEdge(n.Left, true); isText {
				n.Right = s.joined(n.Right, before, "")
			} else if after, isText := literalEdge(n.Right, false); isText {
				n.Left = s.joined(n.Left, "", after)
			}
		case token.STRICT_EQUAL, token.STRICT_NOT_EQUAL, token.EQUAL, token.NOT_EQUAL:
			n.Left, n.Right = s.tested(n.Left), s.tested(n.Right)
			s.compareByValue(n.Left, &n.Right)
			s.compareByValue(n.Right, &n.Left)
		}
	case *ast.AssignExpression:
		_, isPath := rootOf(n.Left).(*ast.Identifier) // such as a.b.c, which is safe to read twice
		if after, isText := literalEdge(n.Right, false); isText && n.Operator == token.PLUS && isPath {
			n.Right = &ast.SequenceExpression{Sequence: []ast.Expression{s.joined(n.Left, "", after), n.Right}}
		}
		n.Right = s.appending(n.Right)
	case *ast.ReturnStatement:
		n.Argument = s.appending(n.Argument)
	case *ast.ExpressionBody:
		n.Expression = s.appending(n.Expression)
	case *ast.CallExpression:
		member, ok := n.Callee.(*ast.DotExpression)
		if ok && len(n.ArgumentList) == 1 && (member.Identifier.Name == "exec" || member.Identifier.Name == "test") {
			if _, spread := n.ArgumentList[0].(*ast.SpreadElement); !spread {
				n.ArgumentList[0] = s.hook(Steadied, n.ArgumentList[0])
			}
		}
	case *ast.ObjectLiteral:
		for _, property := range n.Value {
			if spread, ok := property.(*ast.SpreadElement); ok {
				spread.Expression = s.hook(Tested, spread.Expression)
			}
		}
	case *ast.IfStatement:
		n.Test = s.tested(n.Test)
	case *ast.WhileStatement:
		n.Test = s.tested(n.Test)
	case *ast.ConditionalExpression:
		n.Test = s.tested(n.Test)
	case *ast.UnaryExpression:
		if n.Operator == token.NOT {
			n.Operand = s.tested(n.Operand)
		}
	}
}

// appending turns `${text}…` into Text(text) + `…`, and `…${text}` likewise. A template copies its parts, and + does not.
func (s *surveyor) appending(value ast.Expression) ast.Expression {
	n, ok := value.(*ast.TemplateLiteral)
	if !ok || n.Tag != nil || len(n.Expressions) == 0 {
		return value
	}
	rest, last := *n, len(n.Expressions)-1
	switch {
	case n.Elements[0].Parsed == "":
		rest.Elements, rest.Expressions = n.Elements[1:], n.Expressions[1:]
		return &ast.BinaryExpression{Operator: token.PLUS, Left: s.hook(Text, n.Expressions[0]), Right: s.appending(&rest)}
	case n.Elements[last+1].Parsed == "":
		rest.Elements, rest.Expressions = n.Elements[:last+1], n.Expressions[:last]
		return &ast.BinaryExpression{Operator: token.PLUS, Left: &rest, Right: s.hook(Text, n.Expressions[last])}
	}
	return value
}

func (s *surveyor) joined(value ast.Expression, before, after string) ast.Expression {
	if _, isText := literalEdge(value, false); isText {
		return value
	}
	s.Joints = append(s.Joints, Joint{before, after})
	return s.hook(Joined, value, &ast.NumberLiteral{Idx: value.Idx0(), Value: int64(len(s.Joints) - 1)})
}

// literalEdge reports whether an expression is surely a text, and returns the literal at its start or its end.
func literalEdge(expression ast.Expression, end bool) (edge string, isText bool) {
	switch n := expression.(type) {
	case *ast.StringLiteral:
		return n.Value.String(), true
	case *ast.TemplateLiteral:
		if end {
			return n.Elements[len(n.Elements)-1].Parsed.String(), n.Tag == nil
		}
		return n.Elements[0].Parsed.String(), n.Tag == nil
	case *ast.BinaryExpression:
		if n.Operator != token.PLUS {
			break
		}
		near, far := n.Left, n.Right
		if end {
			near, far = far, near
		}
		if edge, isText = literalEdge(near, end); !isText {
			_, isText = literalEdge(far, end)
		}
	}
	return edge, isText
}

// tested hooks the calls of a service or of mask in a condition, where their promise would count as true.
func (s *surveyor) tested(condition ast.Expression) ast.Expression {
	switch n := condition.(type) {
	case *ast.BinaryExpression:
		if n.Operator == token.LOGICAL_AND || n.Operator == token.LOGICAL_OR {
			n.Left, n.Right = s.tested(n.Left), s.tested(n.Right)
		}
	case *ast.CallExpression:
		callee := n.Callee
		if member, ok := callee.(*ast.DotExpression); ok {
			callee = member.Left
		}
		if name, ok := callee.(*ast.Identifier); ok && (name.Name == "mask" || s.IsObject(name.Name.String())) {
			return s.hook(Tested, n)
		}
	}
	return condition
}

// visitForEach makes an async function wait for the async callbacks of forEach. It turns list.forEach(f) into
//
//	Same(Started(list.forEach(Each(f))) ? await Finished() : Finished())
func (s *surveyor) visitForEach(n *ast.CallExpression) {
	outer, hooked, function := s.waiter, s.eachHooks, s.scope.function()
	if function.isAsync {
		s.waiter = function
	}
	s.visitChildren(reflect.ValueOf(n))
	s.hookEach(n)
	if s.waiter = outer; !function.isAsync || s.eachHooks == hooked {
		return
	}
	s.needsLowering = s.needsLowering || s.inChain > 0 // the engine mishandles a hook inside a ?. chain
	forEach, finished := *n, s.hook(Finished, &ast.NullLiteral{Idx: n.Idx0()})
	*n = *s.hook(Same, &ast.ConditionalExpression{
		Test: s.hook(Started, &forEach), Consequent: &ast.AwaitExpression{Await: n.Idx0(), Argument: finished}, Alternate: finished,
	})
}

// hookEach hooks the callback of a call of forEach, unless that is plainly not async.
func (s *surveyor) hookEach(call *ast.CallExpression) {
	callback := call.ArgumentList[0]
	isFunction, isAsync := literalFunction(callback)
	if _, spread := callback.(*ast.SpreadElement); spread || isFunction && !isAsync {
		return
	}
	// A plain callback of an outer forEach runs within the call that is waited for.
	function := s.scope.function()
	for function != s.waiter && !function.isAsync {
		function = function.parent.function()
	}
	s.eachHooks++
	call.ArgumentList[0] = s.hook(Each, callback, &ast.BooleanLiteral{Idx: callback.Idx0(), Value: function == s.waiter})
}

func isForEach(call *ast.CallExpression) bool {
	member, ok := call.Callee.(*ast.DotExpression)
	return ok && len(call.ArgumentList) > 0 && member.Identifier.Name == "forEach"
}
