package source

import (
	"reflect"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
)

type scope struct {
	parent     *scope
	names      map[string]bool
	isFunction bool
	isAsync    bool
}

func (s *scope) declare(name string) {
	if s.names == nil {
		s.names = map[string]bool{}
	}
	s.names[name] = true
}

func (s *scope) function() *scope {
	for !s.isFunction {
		s = s.parent
	}
	return s
}

func (s *scope) sees(name string) bool {
	return s != nil && (s.names[name] || s.parent.sees(name))
}

type reference struct {
	name  string
	scope *scope
	how   use
}

// A surveyor makes one walk over a script, and keeps what it finds.
type surveyor struct {
	Setting
	text     string // with the function around it
	program  *ast.Program
	literals *literals

	Usage
	forbidden     string // the first forbidden global that the script refers to
	callsAtTop    bool   // the script calls something outside its functions
	comparesLess  bool   // the script has a <, which may open type arguments
	needsLowering bool   // the engine would get the script wrong, so esbuild must rewrite it

	scope      *scope
	references []reference
	inChain    int            // depth of optional chains
	hooks      [Same + 1]bool // those in use
	eachHooks  int
	waiter     *scope // the function that waits for the forEach that is being visited
}

// survey resolves the names of a script. On the way it turns long integer literals into BigInts, as they are in
// results, adds the calls of hooks, and has the script return its last value.
func survey(text string, program *ast.Program, script *ast.FunctionLiteral, in Setting) *surveyor {
	s := &surveyor{Setting: in, text: text, program: program, literals: newLiterals(in.Meanings)}
	s.globals, s.members = map[string]use{}, map[string]use{}
	s.visit(script)
	s.declareHooks(script)
	// Declarations are hoisted, so references are resolved last.
	for _, ref := range s.references {
		if !ref.scope.sees(ref.name) {
			s.globals[ref.name] |= ref.how
			if s.forbidden == "" && forbiddance(ref.name) != "" && !in.IsObject(ref.name) {
				s.forbidden = ref.name
			}
		}
	}
	s.returnLastValue(script.Body)
	return s
}

func (s *surveyor) enter(isFunction bool) { s.scope = &scope{parent: s.scope, isFunction: isFunction} }
func (s *surveyor) leave()                { s.scope = s.scope.parent }

func (s *surveyor) visit(node any) {
	s.literals.rewrite(node)
	s.noteUses(node)
	if !s.visitScoping(node) && !s.visitExpression(node) {
		s.visitChildren(reflect.ValueOf(node))
	}
	s.addHooks(node)
}

// visitScoping handles the nodes that open a scope or declare a name.
func (s *surveyor) visitScoping(node any) bool {
	switch n := node.(type) {
	case *ast.BlockStatement, *ast.ForStatement, *ast.ForInStatement, *ast.ForOfStatement, *ast.SwitchStatement:
		s.enter(false)
		s.visitChildren(reflect.ValueOf(n))
		s.leave()
	case *ast.FunctionLiteral:
		s.HasGenerators = s.HasGenerators || n.Generator
		s.needsLowering = s.needsLowering || n.Async && n.Generator
		s.visitFunction(n.Name, n.ParameterList, n.Body, n.Async)
	case *ast.ArrowFunctionLiteral:
		s.visitFunction(nil, n.ParameterList, n.Body, n.Async)
	case *ast.ClassStaticBlock:
		s.visitFunction(nil, &ast.ParameterList{}, n.Block, false)
	case *ast.ClassLiteral:
		s.enter(false)
		s.bind(n.Name, s.scope)
		s.visit(n.SuperClass)
		s.visitChildren(reflect.ValueOf(n.Body))
		s.leave()
	case *ast.CatchStatement:
		s.enter(false)
		s.bind(n.Parameter, s.scope)
		s.visit(n.Body)
		s.leave()
	case *ast.FunctionDeclaration:
		s.bind(n.Function.Name, s.scope)
		s.visit(n.Function)
	case *ast.ClassDeclaration:
		s.bind(n.Class.Name, s.scope)
		s.visit(n.Class)
	case *ast.LexicalDeclaration:
		s.bindAll(n.List, s.scope)
	case *ast.ForDeclaration:
		s.bind(n.Target, s.scope)
	case *ast.VariableStatement:
		s.bindAll(n.List, s.scope.function())
	case *ast.ForLoopInitializerVarDeclList:
		s.bindAll(n.List, s.scope.function())
	case *ast.ForIntoVar:
		s.bindAll([]*ast.Binding{n.Binding}, s.scope.function())
	default:
		return false
	}
	return true
}

func (s *surveyor) visitFunction(name *ast.Identifier, parameters *ast.ParameterList, body any, isAsync bool) {
	s.enter(true)
	s.scope.isAsync = isAsync
	s.bind(name, s.scope)
	s.bindAll(parameters.List, s.scope)
	s.bind(parameters.Rest, s.scope)
	s.visit(body)
	s.leave()
}

func (s *surveyor) bindAll(bindings []*ast.Binding, in *scope) {
	for _, binding := range bindings {
		s.bind(binding.Target, in)
		s.visit(binding.Initializer)
	}
}

// bind declares the names of a pattern, and visits its defaults and keys.
func (s *surveyor) bind(target any, in *scope) {
	switch n := target.(type) {
	case *ast.Identifier:
		if n != nil {
			in.declare(n.Name.String())
		}
	case *ast.AssignExpression:
		s.bind(n.Left, in)
		s.visit(n.Right)
	case *ast.ArrayPattern:
		for _, element := range n.Elements {
			s.bind(element, in)
		}
		s.bind(n.Rest, in)
	case *ast.ObjectPattern:
		for _, property := range n.Properties {
			s.bind(property, in)
		}
		s.bind(n.Rest, in)
	case *ast.PropertyShort:
		s.bind(&n.Name, in)
		s.visit(n.Initializer)
	case *ast.PropertyKeyed:
		s.visitKey(n.Key, n.Computed)
		s.bind(n.Value, in)
	}
}

func (s *surveyor) visitKey(key ast.Expression, computed bool) {
	if _, isText := key.(*ast.StringLiteral); computed || isText {
		s.visit(key)
	}
}

// visitExpression handles the nodes that hold a name which is no variable, or whose children need special care.
func (s *surveyor) visitExpression(node any) bool {
	switch n := node.(type) {
	case nil, *ast.Identifier, *ast.BranchStatement, *ast.MetaProperty, *ast.PrivateIdentifier:
	case *ast.StringLiteral:
		s.Literals = append(s.Literals, n.Value.String())
	case *ast.TemplateElement:
		s.Literals = append(s.Literals, n.Parsed.String())
	case *ast.NumberLiteral:
		if exact, round := longInteger(n); exact != nil && !round {
			n.Value = exact
		}
	case *ast.DotExpression:
		s.visit(n.Left)
	case *ast.LabelledStatement:
		s.visit(n.Statement)
	case *ast.PropertyKeyed:
		s.visitKey(n.Key, n.Computed)
		s.visit(n.Value)
	case *ast.FieldDefinition:
		s.visitKey(n.Key, n.Computed)
		s.visit(n.Initializer)
	case *ast.MethodDefinition:
		s.visitKey(n.Key, n.Computed)
		s.visit(n.Body)
	case *ast.BinaryExpression:
		s.visitBinary(n)
	case *ast.OptionalChain:
		s.inChain++
		s.visit(n.Expression)
		s.inChain--
	case *ast.CallExpression:
		if !isForEach(n) {
			return false
		}
		s.visitForEach(n)
	default:
		return false
	}
	return true
}

// noteUses records what a node does with names and properties.
func (s *surveyor) noteUses(node any) {
	switch n := node.(type) {
	case *ast.Identifier, *ast.DotExpression:
		s.note(n.(ast.Expression), read)
	case *ast.SpreadElement:
		// The engine corrupts its stack when a?.f(...x) is cut short.
		s.needsLowering = s.needsLowering || s.inChain > 0
	case *ast.CallExpression:
		s.note(rootOf(n.Callee), called)
		s.callsAtTop = s.callsAtTop || s.scope.function().parent == nil
	case *ast.AwaitExpression:
		if call, ok := n.Argument.(*ast.CallExpression); ok && rootOf(call.Callee) != call.Callee {
			s.note(rootOf(call.Callee), awaited)
		}
	case *ast.AssignExpression:
		s.note(n.Left, assigned)
	case *ast.ForIntoExpression:
		s.note(n.Expression, assigned)
	case *ast.UnaryExpression:
		if n.Operator == token.TYPEOF {
			s.note(n.Operand, tested)
		}
		s.noteCondition(n.Operand)
	case *ast.IfStatement:
		s.noteCondition(n.Test)
	case *ast.ConditionalExpression:
		s.noteCondition(n.Test)
	case *ast.Optional:
		s.noteCondition(n.Expression)
	}
}

func (s *surveyor) visitBinary(n *ast.BinaryExpression) {
	for _, place := range [...]*ast.Expression{&n.Left, &n.Right} {
		operand := *place
		_, isLiteral := operand.(*ast.NumberLiteral)
		switch n.Operator {
		case token.PLUS, token.MINUS, token.MULTIPLY, token.SLASH, token.REMAINDER, token.EXPONENT:
			if isLiteral {
				continue // arithmetic cannot mix a BigInt with Numbers
			}
		case token.LESS:
			s.comparesLess = true
		case token.LOGICAL_AND, token.LOGICAL_OR, token.COALESCE:
			s.noteCondition(operand)
		case token.STRICT_EQUAL, token.STRICT_NOT_EQUAL, token.EQUAL, token.NOT_EQUAL:
			s.noteCondition(operand)
			s.literals.rewriteNumber(place)
			if _, isText := operand.(*ast.StringLiteral); isText {
				s.literals.rewrite(operand)
				continue // as in typeof x === "undefined", which writes nothing
			}
		}
		s.visit(operand)
	}
}

// visitChildren uses reflection, so that a kind of node from a later version of the engine cannot hide a name.
func (s *surveyor) visitChildren(parent reflect.Value) {
	switch parent = reflect.Indirect(parent); parent.Kind() {
	case reflect.Struct:
		for i := range parent.NumField() {
			s.visitField(parent.Field(i))
		}
	case reflect.Slice:
		for i := range parent.Len() {
			s.visitField(parent.Index(i))
		}
	}
}

func (s *surveyor) visitField(field reflect.Value) {
	switch field.Kind() {
	case reflect.Interface, reflect.Pointer:
		if !field.IsNil() {
			s.visit(field.Interface())
		}
	case reflect.Struct:
		s.visit(field.Addr().Interface())
	case reflect.Slice:
		s.visitChildren(field)
	}
}
