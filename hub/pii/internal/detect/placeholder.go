package detect

import "strings"

// A secret's name often has a value that is none: a caption, a template's variable, a path, a row of stars.

// isCaption recognises an entry in a file of translations, such as label_api_key.
func isCaption(key, value string) bool {
	switch key[:skip(key, 0, lower)] {
	case "label", "field", "setting", "button", "title", "notice", "hint", "placeholder":
		return classesOf(value)&digit == 0 && classesOf(value)&(upper|blank|foreign) != 0 && !looksRandom(value)
	}
	return false
}

// isVersion recognises what a manifest asks of a package with a name such as auth-token.
func isVersion(value string) bool {
	version := strings.TrimLeft(value, "^~<>=v ")
	numbers := skip(version, 0, digit|dot)
	return strings.Count(version[:numbers], ".") == 2 && is(version[0], digit) && numbers <= len("100.100.100") &&
		(numbers == len(version) || among(version[numbers], " -"))
}

// isMention recognises a value that names a secret or says where it is, and a name that only looks like a secret's.
func isMention(key, value string) bool {
	switch {
	case len(value) == 1:
		return strings.EqualFold(key, "accesskey") // HTML's shortcut
	case value == "amd64", value == "arm64":
		return true // the package passwd:amd64
	case strings.HasPrefix(value, "https://"), strings.HasPrefix(value, "http://"):
		return sensitivityOf(key) == ambiguous && !strings.ContainsAny(value, "?#@") && !hasGeneratedWord(value)
	case strings.HasPrefix(value, "arn:aws"), strings.HasPrefix(value, "file://"):
		return true
	case strings.HasPrefix(value, "&lt;"), strings.HasPrefix(value, "&#x3C;"):
		return true // <password> in HTML
	case strings.HasPrefix(value, "--"):
		return sensitivityOf(value) != harmless // a flag's name
	case (key == "" || key[0] == '-') && only(value, upper):
		return value == "KEY" || sensitivityOf(value) != harmless // a usage line: --password=PASSWORD
	}
	return sameName(key, value)
}

// hasGeneratedWord recognises the secret part of a webhook's URL.
func hasGeneratedWord(url string) bool {
	const shortest = 16
	for word := range strings.SplitSeq(url, "/") {
		if len(word) >= shortest && only(word, base64URL) && looksRandom(word) {
			return true
		}
	}
	return false
}

// isPlaceholder recognises what stands where a secret would, without being one.
func isPlaceholder(key, value string) bool {
	value = strings.TrimSpace(value)
	if strings.Trim(value, "*xX.•-_?#") == "" || strings.Contains(key, "-") && isVersion(value) || isMention(key, value) {
		return true
	}
	switch first, last := value[0], value[len(value)-1]; {
	case first == '<' && last == '>', first == '{' && last == '}' && !strings.Contains(value, `":`), first == '%' && last == '%':
		return true
	case first == '[' && last == ']':
		words := strings.Replace(value[1:len(value)-1], "][", "", 1) // [FILTERED], [REDACTED][speedwave]
		return only(strings.Replace(words, ":", "", 1), letter|underscore|blank)
	case first == '$':
		second := byteAt(value, 1)
		return second == '{' || second == '(' || len(value) == 2 || only(value[1:], upper|underscore) || only(value[1:], wordByte) && sensitivityOf(value[1:]) != harmless
	case first == '%':
		return value[1] == '(' || strings.Trim(value, "%svqd:") == "" // a format
	case first == '#':
		return byteAt(value, 1) == '{' || len(value) == len("#rrggbb") && only(value[1:], hexDigit) && sensitivityOf(key) == ambiguous
	case first == '/' || first == '~' || first == '.':
		// PWD=/home/kim, private_key: ./id_rsa
		return strings.HasSuffix(key, "PWD") || strings.Contains(value[1:], "/") && only(value[1:], lower|digit|underscore|hyphen|dot|plusSlash)
	case is(first, upper) && strings.Contains(value, " password"):
		return true // a caption: "Enter your password"
	case only(value, upper|underscore) && strings.Contains(value, "_"), strings.HasPrefix(value, "YOUR "):
		return sensitivityOf(value) != harmless // the name of an environment variable, or YOUR API KEY
	}
	return isOneOf(value, "true", "false", "null", "nil", "none", "undefined", "yes", "no", "on", "off", "redacted",
		"hidden", "masked", "string", "required", "optional")
}
