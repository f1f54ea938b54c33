package detect

import "strings"

// Source code gives names such as password a variable, a type or an expression
// far more often than a secret. This file tells them apart.

// isExpression recognises cfg.Password, read(…), args[1], *flag and their like.
func isExpression(value string) bool {
	if operand := strings.TrimLeft(value, "*&!$@:"); operand != value {
		return only(operand, letter|underscore) || isExpression(operand)
	}
	name := skip(value, 0, wordByte)
	if name == 0 || is(value[0], digit) {
		return strings.HasPrefix(strings.TrimPrefix(value, "-"), "0x")
	}
	switch rest := value[name:]; byteAt(rest, 0) {
	case '(', '[', '{', '<':
		return true
	case ')', '}': // the call or object ends, and minified or chained code goes on
		return only(value[:name], letter|underscore) && len(rest) > 1 && among(rest[1], ".,;=)}")
	case '?': // Ruby's predicates
		return strings.HasPrefix(rest, "?.") || strings.HasPrefix(rest, "?(") || rest == "?" && strings.Contains(value, "_")
	case '.':
		if only(rest[1:], alnum) && isGenerated(rest[1:]) {
			return false // a key with a prefix
		}
		return byteAt(rest, 1) == '<' || is(byteAt(rest, 1), letter|underscore) && (!looksRandom(value) || strings.ContainsAny(rest, "([{") || len(value) < 40 && is(value[len(value)-1], letter))
	case 0:
		return false
	default:
		return strings.HasPrefix(rest, "::") || strings.HasPrefix(rest, "->") || strings.HasPrefix(rest, "!(")
	}
}

func isTypeName(word string) bool {
	if capital := skipBack(word, len(word), lower) - 1; capital >= 0 && only(word, letter) {
		switch word[capital:] { // SecretStr
		case "Str", "String", "Bytes", "Type", "Field", "Ref":
			return true
		}
	}
	switch strings.TrimRight(word, "0123456789?") {
	case "string", "str", "&str", "text", "varchar", "char", "byte", "bytes", "int", "uint", "float", "number", "bool", "boolean",
		"any", "unknown", "never", "object", "list", "dict", "await", "new":
		return true
	}
	return false
}

// isReference recognises a variable of several words, such as hashedPassword or hmac256KeyBytes, at text[start:end].
func (f *field) isReference(text string, start, end int) bool {
	value := text[start:end]
	words := wordsOfName(value)
	switch {
	case len(words) < 2:
		return false
	case sameName(f.name, value):
		return true
	case !is(value[0], lower):
		return false
	}
	for _, word := range words {
		if (word == "key" || word == "token" || word == "credentials") && strings.Contains(strings.ToLower(f.name), word) {
			return !strings.Contains(value, "_") || text[start-1] == ' ' && f.operator == "="
		}
	}
	return (classesOf(value)&digit == 0 || byteAt(text, end) == ',') && isMember(text, f.start, end)
}

// wordsOfName splits an identifier, and returns nothing for a value that is generated and not made of words.
func wordsOfName(value string) []string {
	if len(value) > LongestKey || !only(value, wordByte) {
		return nil
	}
	var words []string
	pieces := 0
	for end := len(value); end > 0; pieces++ {
		start := wordStart(value, end)
		if start < end {
			words = append(words, strings.ToLower(value[start:end]))
		} else if start = skipBack(value, end, digit); end-start > len("4096") {
			return nil
		}
		end = skipBack(value, start, underscore)
	}
	if 3*pieces > len(value) {
		return nil
	}
	return words
}

var joints = strings.NewReplacer("_", "", "-", "")

// sameName reports whether a value spells a name of several words, as in ACCESS_TOKEN = "access_token".
func sameName(name, value string) bool {
	name, value = name[strings.LastIndexByte(name, '.')+1:], value[strings.LastIndexByte(value, '.')+1:]
	if len(value) > 2*len(name) || len(name) > LongestKey || wordStart(name, len(name)) == 0 {
		return false
	}
	return strings.EqualFold(joints.Replace(name), joints.Replace(value))
}

// isMember reports whether text[start:end] is a line of an object literal or of a call's arguments.
// Unlike the lines of YAML, these have commas between them and a bracket after the last.
func isMember(text string, start, end int) bool {
	lead, line := lineBefore(text, start)
	if lead == "" || !only(lead, blank) {
		return false
	}
	closer := byteAt(text, nextLine(text, end))
	return closer == ',' || closer == '}' || closer == ')' || byteAt(text, skipBack(text, line, space)-1) == ','
}
