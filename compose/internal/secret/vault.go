package secret

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"speedwave/hub/text"
)

// A Vault is a worker's secrets by name.
// Its methods move secrets into it, and leave a ${NAME} that the worker fills in.
type Vault map[string]string

var (
	generatedName = text.Pattern(`^(ARGUMENT|URL_KEY)_\d+$`)
	bareFlag      = text.Pattern(`^-[\w.-]+$`)
	portOrPackage = text.Pattern(`^[\d.:-]+(/(tcp|udp))?$|^@[\w-]+/`)
)

// Generated reports whether a secret got its name from a [Vault], and so is of no use once nothing refers to it.
func Generated(name string) bool { return generatedName().MatchString(name) }

// keep stores a value under the first free name from kind_n on, and returns its placeholder.
func (v Vault) keep(kind string, n int, value string) string {
	name := fmt.Sprintf("%s_%d", kind, n)
	if taken := v[name]; taken != "" && taken != value {
		return v.keep(kind, n+1, value)
	}
	v[name] = value
	return "${" + name + "}"
}

// ConcealArgs returns a program's arguments without secrets. It moves whole arguments, as a password such as
// "postgres" would otherwise be removed from every answer. known are values to take for secrets wherever they stand.
func (v Vault) ConcealArgs(args, known []string) []string {
	concealed := make([]string, len(args))
	for i, arg := range args {
		flag, value := "", arg
		if name, rest, found := strings.Cut(arg, "="); found && strings.HasPrefix(name, "-") && !strings.Contains(name, " ") {
			flag, value = name, rest
		} else if i > 0 && bareFlag().MatchString(concealed[i-1]) && !strings.HasPrefix(arg, "--") {
			flag = concealed[i-1]
		} else if i > 1 && (args[i-2] == "--headers" || args[i-2] == "-H") && bareFlag().MatchString("-"+args[i-1]) { // NAME VALUE
			flag = args[i-1]
		}
		isLogin := (flag == "-u" || flag == "--user") && strings.Contains(value, ":") // as for curl; docker's is a number
		if (flag == "-p" || flag == "-k" || isLogin) && !portOrPackage().MatchString(value) {
			flag = "password"
		}
		text := v.name(value)
		variable, assigned, _ := strings.Cut(text, "=") // as after docker's -e
		if Is(flag, text) || bareFlag().MatchString("-"+variable) && Is(variable, assigned) || holdsAny(text, known) {
			text = v.keep("ARGUMENT", i+1, v.Fill(value))
		}
		concealed[i] = strings.TrimSuffix(arg, value) + text
	}
	return concealed
}

// ConcealURL returns a URL without the secrets in its path and query.
func (v Vault) ConcealURL(address string, known ...string) string {
	conceal := func(name, text string, unescape func(string) (string, error)) string {
		value, err := unescape(text)
		if err != nil {
			value = text
		}
		if Is(name, value) || holdsAny(value, known) {
			return v.keep("URL_KEY", 1, value)
		}
		return text
	}
	base, query, hasQuery := strings.Cut(address, "?")
	const firstOfPath = 3 // after "https:", "" and the host
	segments := strings.Split(base, "/")
	for i := firstOfPath; i < len(segments); i++ {
		segments[i] = conceal("", segments[i], url.PathUnescape)
	}
	if base = strings.Join(segments, "/"); !hasQuery {
		return base
	}
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			name, value = "", pair
		}
		pairs[i] = strings.TrimSuffix(pair, value) + conceal(name, value, url.QueryUnescape)
	}
	return base + "?" + strings.Join(pairs, "&")
}

// Fill replaces each ${NAME} of the vault with its value.
func (v Vault) Fill(text string) string {
	var pairs []string
	for name, value := range v {
		pairs = append(pairs, "${"+name+"}", value)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// name is the reverse of Fill.
func (v Vault) name(text string) string {
	const distinct = 8 // a shorter value could be part of any word
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Or(len(v[b])-len(v[a]), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(v), longestFirst) {
		if value := v[name]; value == text || len(value) >= distinct {
			pairs = append(pairs, value, "${"+name+"}")
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func holdsAny(text string, values []string) bool {
	text = placeholder().ReplaceAllString(text, "")
	return slices.ContainsFunc(values, func(value string) bool { return strings.Contains(text, value) })
}
