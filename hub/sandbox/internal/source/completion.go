package source

import (
	"maps"
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"
)

// returnLastValue makes a script return its last expression. If that is a
// function, or the script has an entry point, the function is called.
func (s *surveyor) returnLastValue(body *ast.BlockStatement) {
	functions := declaredFunctions(body.List)
	last := lastEffect(body.List)
	if last >= 0 {
		if block, ok := body.List[last].(*ast.BlockStatement); ok {
			if object := asObject(block); object != nil {
				body.List[last] = &ast.ExpressionStatement{Expression: object}
			}
		}
		body.List[last] = returning(body.List[last])
		if end, ok := body.List[last].(*ast.ReturnStatement); ok {
			name, isName := end.Argument.(*ast.Identifier)
			if isFunction, _ := literalFunction(end.Argument); isFunction || isName && functions[name.Name.String()] {
				end.Argument = s.call(end.Argument)
			}
			return
		}
	}
	if name := s.entryPoint(body, functions); name != "" {
		entry := &ast.Identifier{Name: unistring.NewFromString(name), Idx: body.RightBrace}
		body.List = append(body.List, &ast.ReturnStatement{Return: entry.Idx, Argument: s.call(entry)})
	}
}

// entryPoint returns main if nothing refers to it. Of a script that does nothing but define, it returns the only
// function, or else the only one that nothing refers to. In a script that acts, such a one is a spare helper.
func (s *surveyor) entryPoint(body *ast.BlockStatement, functions map[string]bool) string {
	maps.DeleteFunc(functions, func(_ string, isFunction bool) bool { return !isFunction })
	names := slices.Collect(maps.Keys(functions))
	unused := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(s.references, func(r reference) bool { return r.name == name })
	})
	acts := slices.ContainsFunc(body.List, func(statement ast.Statement) bool {
		switch statement.(type) {
		case *ast.FunctionDeclaration, *ast.ClassDeclaration, *ast.EmptyStatement:
			return false
		case *ast.LexicalDeclaration:
			return s.callsAtTop
		default:
			return true
		}
	})
	switch {
	case slices.Contains(unused, "main"):
		return "main"
	case !acts && len(names) == 1:
		return names[0]
	case !acts && len(unused) == 1:
		return unused[0]
	}
	return ""
}

// call passes args to the function if the script was given any.
func (s *surveyor) call(callee ast.Expression) ast.Expression {
	call := &ast.CallExpression{Callee: callee, LeftParenthesis: callee.Idx0(), RightParenthesis: callee.Idx0()}
	if s.Meanings.Args != nil {
		call.ArgumentList = []ast.Expression{&ast.Identifier{Name: "args", Idx: callee.Idx0()}}
	}
	return call
}

// literalFunction reports whether an expression spells out a function, and whether that is async.
func literalFunction(expression ast.Expression) (isFunction, isAsync bool) {
	switch n := expression.(type) {
	case *ast.FunctionLiteral:
		return true, n.Async
	case *ast.ArrowFunctionLiteral:
		return true, n.Async
	}
	return false, false
}

func declaredFunctions(statements []ast.Statement) map[string]bool {
	functions := map[string]bool{}
	for _, statement := range statements {
		switch n := statement.(type) {
		case *ast.FunctionDeclaration:
			if n.Function.Name != nil {
				functions[n.Function.Name.Name.String()] = true
			}
		case *ast.LexicalDeclaration:
			for _, binding := range n.List {
				if name, ok := binding.Target.(*ast.Identifier); ok {
					functions[name.Name.String()], _ = literalFunction(binding.Initializer)
				}
			}
		}
	}
	return functions
}

// lastEffect returns the index of the last statement that does anything, or -1.
func lastEffect(statements []ast.Statement) int {
	for i, statement := range slices.Backward(statements) {
		switch statement.(type) {
		case *ast.EmptyStatement, *ast.FunctionDeclaration:
		default:
			return i
		}
	}
	return -1
}

// returning rewrites a statement after which nothing runs to return its value.
func returning(statement ast.Statement) ast.Statement {
	switch n := statement.(type) {
	case *ast.ExpressionStatement:
		return &ast.ReturnStatement{Return: n.Idx0(), Argument: n.Expression}
	case *ast.BlockStatement:
		returnFrom(n.List)
	case *ast.IfStatement:
		n.Consequent, n.Alternate = returning(n.Consequent), returning(n.Alternate)
	case *ast.TryStatement:
		returnFrom(n.Body.List)
		if n.Catch != nil {
			returnFrom(n.Catch.Body.List)
		}
	case *ast.SwitchStatement:
		for i, branch := range n.Body {
			list := branch.Consequent
			if end := len(list) - 1; end >= 0 && isBreak(list[end]) {
				returnFrom(list[:end])
			} else if i == len(n.Body)-1 {
				returnFrom(list)
			}
		}
	}
	return statement
}

func returnFrom(statements []ast.Statement) {
	if last := lastEffect(statements); last >= 0 {
		statements[last] = returning(statements[last])
	}
}

func isBreak(statement ast.Statement) bool {
	branch, ok := statement.(*ast.BranchStatement)
	return ok && branch.Token == token.BREAK && branch.Label == nil
}

// asObject returns the object literal that a block such as {a, b} or {n: 1}
// was meant to be, or nil.
func asObject(block *ast.BlockStatement) ast.Expression {
	if len(block.List) != 1 {
		return nil
	}
	statement := block.List[0]
	labelled, hasKey := statement.(*ast.LabelledStatement)
	if hasKey {
		statement = labelled.Statement
	}
	var values []ast.Expression
	switch n := statement.(type) {
	case *ast.ExpressionStatement:
		values = []ast.Expression{n.Expression}
		if sequence, ok := n.Expression.(*ast.SequenceExpression); ok {
			values = sequence.Sequence
		}
	case *ast.BlockStatement:
		if inner := asObject(n); inner != nil && hasKey {
			values = []ast.Expression{inner}
		}
	}
	if values == nil {
		return nil
	}
	object := &ast.ObjectLiteral{LeftBrace: block.LeftBrace, RightBrace: block.RightBrace}
	if hasKey {
		key := &ast.StringLiteral{Idx: labelled.Label.Idx, Value: labelled.Label.Name}
		object.Value = append(object.Value, &ast.PropertyKeyed{Key: key, Kind: ast.PropertyKindValue, Value: values[0]})
		values = values[1:]
	}
	for _, value := range values {
		name, ok := value.(*ast.Identifier)
		if !ok {
			return nil
		}
		object.Value = append(object.Value, &ast.PropertyShort{Name: *name})
	}
	return object
}
