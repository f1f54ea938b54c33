package mcpwire

import (
	"html"
	"net/http"
	"regexp"
	"strings"
)

// A Complaint is what a server said in refusing a request, beside the status.
type Complaint struct {
	// Reason is the body's message on one line, or empty.
	Reason string
	// Challenge is all of WWW-Authenticate.
	Challenge string

	body string
}

// bodyMessage finds the reason in JSON, a WebDAV error, a web page or a short plain text.
var bodyMessage = regexp.MustCompile(`(?i)"(?:message|error_description|detail)"\s*:\s*"((?:[^"\\]|\\.)+)"|` +
	`<(?:\w+:)?(?:message|title)>([^<]+)<|^([^<{\[]{1,300})$`)

// ComplaintOf reads a refusal.
func ComplaintOf(header http.Header, body []byte) Complaint {
	c := Complaint{Challenge: strings.Join(header.Values("WWW-Authenticate"), ", ")}
	c.body = string(body[:min(len(body), 16<<10)])
	if found := bodyMessage.FindStringSubmatch(c.body); found != nil {
		c.Reason = strings.Join(strings.Fields(html.UnescapeString(strings.Join(found[1:], ""))), " ")
	}
	return c
}

var parameter = regexp.MustCompile(`(\w+)"?\s*(?:[=:]\s*"((?:[^"\\]|\\.)*)"|=\s*([^\s,"]*))`)

// Param returns a parameter of the challenge (RFC 6750), or else the member of that name in a JSON body.
func (c Complaint) Param(name string) string {
	for _, found := range parameter.FindAllStringSubmatch(c.Challenge+",\n"+c.body, -1) {
		if strings.EqualFold(found[1], name) {
			return strings.ReplaceAll(found[2], `\`, "") + found[3]
		}
	}
	return ""
}

// LacksScope reports whether the credential is good, but not for this request. The parameter "scope" may say more.
func (c Complaint) LacksScope() bool {
	return strings.Contains(c.Challenge+c.body, "insufficient_scope")
}
