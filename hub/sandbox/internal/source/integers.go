package source

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/dop251/goja/ast"
)

// compareByValue makes a long integer literal equal both a Number and a BigInt of its value.
func (s *surveyor) compareByValue(operand ast.Expression, other *ast.Expression) {
	if literal, ok := operand.(*ast.NumberLiteral); ok {
		if exact, _ := longInteger(literal); exact != nil {
			literal.Value, *other = exact, s.hook(Widened, *other)
		}
	}
}

// longInteger returns the value of a decimal literal from 2^53 up. It is round if it ends in six zeros and prints the
// same as a Number. A round one is taken for a quantity and stays a Number; any other is taken for an id.
func longInteger(n *ast.NumberLiteral) (exact *big.Int, round bool) {
	if len(n.Literal) < 16 || n.Literal[0] == '0' {
		return nil, false
	}
	digits := strings.ReplaceAll(n.Literal, "_", "")
	exact, ok := new(big.Int).SetString(digits, 10)
	if !ok || exact.BitLen() <= 53 {
		return nil, false
	}
	nearest, _ := exact.Float64()
	return exact, strings.HasSuffix(digits, "000000") && strconv.FormatFloat(nearest, 'f', -1, 64) == digits
}
