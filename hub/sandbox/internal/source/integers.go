package source

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
)

// compareByValue makes a long integer equal its like, be that a Number or a BigInt.
func compareByValue(comparison *ast.BinaryExpression, literal *ast.NumberLiteral) {
	exact, _ := longInteger(literal)
	if exact == nil {
		return
	}
	literal.Value = exact
	switch comparison.Operator {
	case token.STRICT_EQUAL:
		comparison.Operator = token.EQUAL
	case token.STRICT_NOT_EQUAL:
		comparison.Operator = token.NOT_EQUAL
	}
}

// longInteger returns the value of a decimal literal from 2^53 up, and whether
// a Number would be written with other digits.
func longInteger(n *ast.NumberLiteral) (exact *big.Int, rounded bool) {
	if len(n.Literal) < 16 || n.Literal[0] == '0' {
		return nil, false
	}
	digits := strings.ReplaceAll(n.Literal, "_", "")
	exact, ok := new(big.Int).SetString(digits, 10)
	if !ok || exact.BitLen() <= 53 {
		return nil, false
	}
	nearest, _ := exact.Float64()
	return exact, strconv.FormatFloat(nearest, 'f', -1, 64) != digits
}
