package detect_test

import (
	"fmt"
	"strings"
	"testing"

	"speedwave/hub/pii"
)

func TestLineNumbersChangeNothing(t *testing.T) {
	e := newEngine(t, pii.Rules{})
	for _, gutter := range []string{"", "%d\t", "%6d\t", "%6d→", "%d:", "conf/app-1.txt:%d:"} {
		for _, file := range []string{
			"[db]\npassword = «SENSITIVE_FIELD letmein»\nport = 1",
			"db:\n  password: «SENSITIVE_FIELD letmein»\n",
			"func f() {\n\tpassword = other\n}",
			"phone,name,balance\n«PHONE 510070899»,Kim,510070897\n«PHONE 510070898»,Lee,1",
			"phone\tname\n«PHONE 510070899»\tKim\n«PHONE 510070898»\tLee",
			"Phones:\n«PHONE 510070899»\n«PHONE 510070898»\n\nrows 510070897",
			"phones:\n  - «PHONE 510070899»\n  - «PHONE 510070898»",
			" id | phone     | calls\n----+-----------+------\n  1 | «PHONE 510070899» | 510070897\n  2 | «PHONE 510070898» | 1",
			"+----+-----------+\n| id | phone     |\n+----+-----------+\n|  1 | «PHONE 510070899» |\n|  2 | «PHONE 510070898» |\n+----+-----------+",
		} {
			lines := strings.SplitAfter(file, "\n")
			for i := range lines {
				if gutter != "" {
					lines[i] = fmt.Sprintf(gutter, 98+i) + lines[i]
				}
			}
			expect(t, e, strings.Join(lines, ""))
		}
	}
}
