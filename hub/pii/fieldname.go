package pii

import "strings"

// sensitivity is how surely a field's name says that its value is a secret.
type sensitivity int

const (
	harmless  sensitivity = iota
	ambiguous             // a lexer has tokens too, so the value must look like a credential
	sensitive
)

// sensitivityOf judges a name in any of the usual spellings by its last words:
// db_password and PGPASSWORD hold a secret, password_hint and token_count do not.
func sensitivityOf(name string) sensitivity {
	end := skipBack(name, len(name), digit|underscore)
	if !mayEndName(name, end) {
		return harmless
	}
	var lastBuffer, beforeBuffer [2 * longestLabel]byte
	start := wordStart(name, end)
	last := appendLower(lastBuffer[:0], name[start:end])
	before := func() []byte {
		end := skipBack(name, start, underscore|hyphen|dot|blank)
		return appendLower(beforeBuffer[:0], name[wordStart(name, end):end])
	}
	switch string(last) {
	case "cvv", "cvc", "hasło", "haslo", "pwd":
		return sensitive
	case "pass", "pw":
		if start > 0 {
			return passSensitivity(string(before()))
		}
		return ambiguous
	case "auth", "credential", "credentials", "passwords", "secrets":
		return ambiguous
	case "hash", "digest", "confirmation", "confirm", "base", "value", "prod", "production", "staging", "local", "dev", "test", "old", "new":
		if start > 0 && len(name) <= longestKey { // password_hash, SECRET_KEY_BASE
			return sensitivityOf(name[:skipBack(name, start, underscore|hyphen|dot|blank)])
		}
		return harmless
	case "key":
		return keySensitivity(string(before()))
	case "token":
		return tokenSensitivity(string(before()))
	}
	for _, suffix := range [...]string{"password", "passwd", "passphrase", "secret"} {
		if _, ok := cutSuffix(last, suffix); ok {
			return passwordSensitivity(string(before()))
		}
	}
	if owner, ok := cutSuffix(last, "key"); ok {
		return keySensitivity(string(owner))
	}
	if owner, ok := cutSuffix(last, "token"); ok {
		return tokenSensitivity(string(owner))
	}
	return harmless
}

// isQualifiedSecret recognises a variable whose last word says which secret it is, as in API_KEY_STRIPE.
func isQualifiedSecret(name string) bool {
	at := strings.LastIndexByte(name, '_')
	if at < 0 || classesOf(name)&lower != 0 {
		return false
	}
	switch name[at+1:] {
	case "ID", "NAME", "FILE", "PATH", "DIR", "URL", "URI", "ARN", "REF", "SHA", "FINGERPRINT", "ALPHABET", "CHARS":
		return false
	}
	return sensitivityOf(name[:at]) != harmless
}

// mayEndName is a quick test of the two bytes before end, which spares most
// names a closer look. It passes every name that a field cares about, but for variables in capitals.
func mayEndName(text string, end int) bool {
	switch string([]byte{byteAt(text, end-2) | 0x20, byteAt(text, end-1) | 0x20}) {
	case "rd", "wd", "se", "et", "ey", "en", "ss", "pw", "th", "al", "ls", "ds", "ts", "vv", "vc", "lo", "\xa2o", "\xa1o", // secrets
		"sh", "st", "on", "rm", "ue", "od", "ev", "ld", "ew", // what may follow them
		"ie", "ng", "tr", "es": // cookies, and types
		return true
	}
	return end > 0 && strings.IndexByte(`\]"'_*`, text[end-1]) >= 0
}

func cutSuffix(word []byte, suffix string) ([]byte, bool) {
	n := len(word) - len(suffix)
	if n < 0 || string(word[n:]) != suffix {
		return nil, false
	}
	return word[:n], true
}

func passwordSensitivity(owner string) sensitivity {
	switch owner {
	case "change", "forgot", "lost", "wrong", "invalid", "enter", "show", "has", "require", "label", "field":
		return ambiguous // more often a flag or a caption
	}
	return sensitive
}

func passSensitivity(owner string) sensitivity {
	switch owner {
	case "db", "user", "admin", "root", "smtp", "mail", "ftp", "mysql", "postgres", "pg", "redis", "default", "auth":
		return sensitive
	}
	return ambiguous
}

func keySensitivity(owner string) sensitivity {
	switch owner {
	case "api", "secret", "private", "access", "signing", "encryption", "master", "auth":
		return sensitive
	case "app", "account", "client", "license", "session", "subscription", "shared", "service", "admin", "deploy", "hmac", "jwt":
		return ambiguous
	}
	return harmless
}

func tokenSensitivity(owner string) sensitivity {
	switch owner {
	case "access", "refresh", "auth", "oauth", "api", "private", "secret", "bearer", "session", "bot":
		return sensitive
	case "page", "starting", "next", "prev", "previous", "continuation", "pagination", "cursor", "sync", "delta", "resume",
		"progress", "cancellation", "idempotency":
		return harmless // a script has to hand these back
	}
	return ambiguous
}

// isSecretMember reports whether all of a JSON string or number is a secret, by its key.
func isSecretMember(key, value string) bool {
	level := sensitivityOf(key)
	if level == harmless || isCaption(key, value) || isPlaceholder(key, value) || only(value, digit) && len(value) < 3 {
		return false
	}
	return level == sensitive || looksLikeCredential(value) || len(value) >= 12 && only(value, letter|hyphen)
}

func looksLikeCredential(value string) bool {
	return len(value) >= 6 && looksRandom(value) && !strings.ContainsAny(value, " ()")
}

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
		(numbers == len(version) || strings.IndexByte(" -", version[numbers]) >= 0)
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
	var buffer [longestLabel]byte
	switch string(appendLower(buffer[:0], value)) {
	case "true", "false", "null", "nil", "none", "undefined", "yes", "no", "on", "off", "redacted", "hidden", "masked", "string", "required", "optional":
		return true
	}
	return false
}

func isCredentialHeader(name string) bool {
	const header = "authorization"
	return len(name) >= len(header) && strings.EqualFold(name[len(name)-len(header):], header) ||
		strings.EqualFold(name, "cookie") || strings.EqualFold(name, "set-cookie")
}
