package detect

import (
	"strings"
)

// A keyFormat is the shape of a service's keys: a prefix, then a body.
type keyFormat struct {
	prefixes          string // separated by spaces
	body              class
	shortest, longest int // of the body; 0 for no upper bound
}

// Some of the prefixes and lengths are facts from the rules of gitleaks (MIT, by Zachary Rice).
var keyFormats = [...]keyFormat{
	{"AKIA ASIA ABIA ACCA", upper | digit, 16, 16},                        // AWS
	{"AIza", base64URL, 35, 35},                                           // Google
	{"GOCSPX- ya29.", base64URL | dot, 24, 0},                             // Google OAuth
	{"ghp_ gho_ ghu_ ghs_ ghr_", alnum, 30, 0},                            // GitHub
	{"github_pat_", wordByte, 36, 0},                                      // GitHub
	{"glpat- gldt- glrt- glptt- glcbt- gloas-", base64URL | dot, 20, 0},   // GitLab
	{"glft- glimt- glagent- glsoat- GR1348941", base64URL | dot, 20, 0},   // GitLab
	{"sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-", base64URL, 20, 0},   // Anthropic, OpenAI, OpenRouter
	{"sk- gsk_ xai- pplx- hf_ r8_", alnum, 30, 0},                         // other model providers
	{"sk_live_ sk_test_ rk_live_ rk_test_ sk_prod_ whsec_", alnum, 16, 0}, // Stripe
	{"xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", alnum | hyphen, 16, 0},  // Slack
	{"hooks.slack.com/services/", base64Std, 30, 0},                       // Slack
	{"discord.com/api/webhooks/", base64URL | base64Std, 60, 0},           // Discord
	{"glffct- xoxo- rk_prod_", base64URL, 20, 0},                          // GitLab, Slack, Stripe
	{"SG.", base64URL | dot, 60, 70},                                      // SendGrid
	{"SK key-", hexDigit, 32, 32},                                         // Twilio, Mailgun
	{"npm_", alnum, 36, 36},                                               // npm
	{"pypi-", base64URL, 50, 0},                                           // PyPI
	{"dckr_pat_", base64URL, 24, 0},                                       // Docker Hub
	{"dop_v1_ doo_v1_ dor_v1_ dapi sbp_", hexDigit, 32, 0},                // DigitalOcean, Databricks, Supabase
	{"shpat_ shpss_ shpca_ shppa_", hexDigit, 32, 0},                      // Shopify
	{"sq0atp- sq0csp- PMAK- figd_ tskey-", base64URL, 22, 0},              // Square, Postman, Figma, Tailscale
	{"ATATT3 hvs. hvb. glsa_ sntrys_ sntryu_", base64URL, 24, 0},          // Atlassian, Vault, Grafana, Sentry
	{"lin_api_ ntn_", alnum, 40, 0},                                       // Linear, Notion
	{"AGE-SECRET-KEY-1", upper | digit, 58, 58},                           // age

	{"LTAI AKCp cmVmd AQVN", alnum, 20, 0},                        // Alibaba, Artifactory, Yandex
	{"EZAK EZTK EAAM EAAC CLOJARS_", alnum, 50, 0},                // EasyPost, Meta, Clojars
	{"p8e- ico- api_org_", alnum, 32, 0},                          // Adobe, Infracost, Hugging Face
	{"ABSK ops_eyJ eyJrIjoi glc_", base64Std, 32, 0},              // Bedrock, 1Password, Grafana
	{"fm1a_ fm1r_ fm2_", base64Std, 100, 0},                       // Fly
	{"fo1_ HRKU- tk-us- fio-u-", base64URL, 40, 0},                // Fly, Heroku, Scalingo, Frame.io
	{"dnkey- EAAA xkeysib-", base64URL, 40, 0},                    // Defined, Square, Brevo
	{"s-s4t2ud- s-s4t2af- sgp_ squ_ sqp_ sqa_", base64URL, 40, 0}, // 42, Sourcegraph, Sonar
	{"pscale_ duffel_ tfp_", base64URL | dot, 36, 0},              // PlanetScale, Duffel, Typeform
	{"dp.pt. dp.st. dt0c01.", base64URL | dot, 36, 0},             // Doppler, Dynatrace
	{"pat. sat. atlasv1. v1.0- sl.", base64URL | dot, 60, 0},      // Harness, Terraform, Cloudflare, Dropbox
	{"pul- rubygems_ shippo_live_ shippo_test_", hexDigit, 40, 0}, // Pulumi, RubyGems, Shippo
	{"FLWSECK- FLWSECK_TEST-", base64URL, 12, 0},                  // Flutterwave
	{"NRAK- NRII- NRJS- bedrock-api-key-", base64URL, 19, 0},      // New Relic, Bedrock
	{"sm_pat_ sm_aat_ sm_sat_", alnum, 16, 16},                    // SettleMint
	{"API-", upper | digit, 26, 32},                               // Octopus
	{"A3-", upper | digit | hyphen, 36, 37},                       // 1Password
	{"sha256~", base64URL, 43, 43},                                // OpenShift
}

// keyCues returns a cue for each prefix of keyFormats, and those of the keys that have another shape.
func keyCues() []cue {
	var cues []cue
	for _, format := range keyFormats {
		for prefix := range strings.FieldsSeq(format.prefixes) {
			cues = append(cues, cue{text: prefix, then: format.body, find: format.find})
		}
	}
	return append(cues, []cue{
		{text: "eyJ", then: base64URL, find: (*Scanner).jwt},
		{text: ":AA", inWord: true, find: (*Scanner).botToken},
		{text: "~", inWord: true, find: (*Scanner).azureSecret},
		{text: "_", inWord: true, find: (*Scanner).prefixedKey},
		{text: "hooks", find: (*Scanner).webhook},
		{text: "webhook", find: (*Scanner).webhook},
		{text: "Bearer ", find: (*Scanner).bearer},
		{text: "bearer ", find: (*Scanner).bearer},
	}...)
}

// find reads the key whose prefix is s.text[start:body].
func (f keyFormat) find(s *Scanner, start, body int) int {
	text := s.text
	if start < s.keyEnd {
		return start
	}
	run := skip(text, body, f.body)
	// Padding may have a checksum after it.
	for f.longest == 0 && f.body&(hyphen|plusSlash) != 0 && byteAt(text, run) == '=' {
		run = skip(text, run+1, f.body)
	}
	stop := skipBack(text, run, dot)
	fits := stop-body >= f.shortest && (f.longest == 0 || stop-body <= f.longest)
	// Four letters also follow a "+" or "/" in base64.
	byChance := only(text[start:body], alnum) && is(byteAt(text, start-1), plusSlash) && start >= shortestKey &&
		only(text[start-shortestKey:start], base64Std|lineEnd)
	if fits && !is(byteAt(text, stop), alnum) && !isPhrase(text[body:stop]) && !byChance {
		if text[start:body] == "atlasv1." && byteAt(text, start-1) == '.' { // the key has a generated word before it
			start = skipBack(text, start-1, alnum)
		}
		return s.found(start, stop)
	}
	if run-body > LongestKey {
		s.keyEnd = run
	}
	return start
}

// azureSecret reads the client secrets of Microsoft Entra, whose fifth and sixth characters are "Q~".
func (s *Scanner) azureSecret(tilde, end int) int {
	start := tilde - len("abc8Q")
	if start < 0 || s.text[tilde-1] != 'Q' || !is(s.text[tilde-2], digit) || is(byteAt(s.text, start-1), alnum) {
		return tilde
	}
	for end-tilde <= 34 && (is(byteAt(s.text, end), base64URL|dot) || byteAt(s.text, end) == '~') {
		end++
	}
	if end-tilde <= 31 {
		return tilde
	}
	return s.found(start, end)
}

// isPhrase recognises "your-api-key-goes-here" and "xxxxxxxx" in the place of a key.
func isPhrase(body string) bool {
	return only(body, lower|hyphen|underscore|dot) && !only(body, lower) || strings.Trim(body, "xX") == ""
}

// botToken reads Telegram's keys, which have no prefix: the bot's number, a colon, and a secret.
func (s *Scanner) botToken(colon, _ int) int {
	const shortestNumber, secretLength = 8, 35
	start, end := skipBack(s.text, colon, digit), colon+1+secretLength
	if colon-start < shortestNumber || skip(s.text[:min(len(s.text), end+1)], colon+1, base64URL) != end {
		return colon
	}
	return s.found(start, end)
}

func (s *Scanner) bearer(start, end int) int {
	from := skip(s.text, end, blank)
	if to := credentialEnd(s.text, from); to-from >= 16 && looksRandom(s.text[from:to]) {
		s.found(from, to)
	}
	return start
}

// jwt reads a JSON Web Token: three parts, or five if it is encrypted.
func (s *Scanner) jwt(start, _ int) int {
	if start < s.keyEnd {
		return start
	}
	s.keyEnd = skip(s.text, start, base64URL|dot)
	end := skipBack(s.text, s.keyEnd, dot)
	if strings.Count(s.text[start:s.keyEnd], ".") < 2 || end-start < 30 {
		return start
	}
	return s.found(start, end)
}

// credentialEnd returns the end of the value of an Authorization header.
func credentialEnd(text string, start int) int {
	end := skip(text, skip(text, start, base64URL|base64Std|dot), equalsSign)
	return max(start, skipBack(text, end, dot))
}

// looksRandom tells a generated value from a word or a name in code.
func looksRandom(value string) bool {
	found := classesOf(value)
	if found&digit != 0 {
		return found&letter != 0
	}
	capitals := 0
	for i := 1; i < len(value); i++ {
		if is(value[i], upper) && is(value[i-1], lower) {
			capitals++
		}
	}
	return len(value) >= 16 && capitals*5 > len(value)
}
