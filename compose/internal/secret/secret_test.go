package secret

import (
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
)

var random = strings.Repeat("a1B2", 6)

func TestSecretsAreKnownByNameOrValue(t *testing.T) {
	for _, pair := range []string{
		"DB_PASS=sesame", "PGPASSWORD=postgres", "MYSQL_PWD=root", "apiKey=sesame", "x-api-key=sesame", "KEY=sesame", "PIN=1234",
		"GITHUB_PAT=open-sesame", "WIKI_KEY=open-sesame", "AUTH=ann:sesame", "TOKEN_2=sesame", "API_KEY_STRIPE=open-sesame",
		"CLIENT_SECRET=/K7MDENG/bPxRfiCYzEXAMPLE1a2", "SESSION_ID=open-sesame", "WEBHOOK_URL=https://chat.example/hooks/abc",
		"COOKIE=sid=1; a=b", "Authorization=Basic YTpi", "ANYTHING=" + random, "CLIENT_ID=ghp_" + random + random, "LOGIN=Tr0ub4dor&3",
		"DATABASE_URL=postgres://app:sesame@db/shop", "REDIS_URL=redis://:sesame@db", "URL=postgres://app:a#b/c@db/shop",
		"URL=https://wiki.example/?key=sesame", "URL=https://" + random + "@sentry.example/1", "URL=https://wiki.example/s/" + random + "/mcp",
		"DB=app:sesame@tcp(db)/shop", "DB=Server=db;User Id=app;Pwd=sesame", `HEADERS={"Authorization": "Bearer sesame"}`,
		"OPTIONS=--verbose --token sesame", `CONFIG={"apiKey":"sesame"}`, "RUN=/usr/bin/server --password=sesame",
		"DBPASS=sesame", "DB_PSW=sesame", "PASSCODE=839201", "CREDS=ann:sesame",
	} {
		if name, value, _ := strings.Cut(pair, "="); !Is(name, value) {
			t.Errorf("%s passes as a setting", pair)
		}
	}
}

func TestSettingsAreNoSecrets(t *testing.T) {
	for _, pair := range []string{
		"STAGE=production", "PGUSER=postgres", "DEFAULT_TEAM=platform", "TEAM=Platform Team", "PASSES=3", "REGION=eu-central-1", "ZONE=us-east-1a",
		"MAX_TOKENS=100000", "TOKEN_BUDGET=5000", "TOKENIZER=cl100k_base", "AUTH=oauth", "AUTH_TYPE=api-key", "USE_TOKEN=true", "AUTHOR=Ann Lee",
		"JIRA_PROJECT_KEY=SHOP", "KEYBOARD=us-intl", "BYPASS=cache-layer", "MODEL=claude-3-5-sonnet-20241022", "SPRINT=Sprint2026",
		"TENANT_ID=3f2b8c1e-9a7d-4e21-b6c3-5d8e7f901a2b", "OWNER=ann@example.com", "REMOTE=git@example.com:acme/shop.git",
		"GOOGLE_APPLICATION_CREDENTIALS=/no/such/key.json", "SSH_KEY=~/.ssh/id_ed25519", "STORE=" + t.TempDir() + "/graph.jsonl",
		"AUTH_URL=https://login.example/oauth/token?mode=read", "DB=postgres://app@db/shop", "DB=postgres://app:${PASSWORD}@db/shop",
		"HEADER=Authorization: Bearer ${TOKEN}", "=@acme/wiki@2.1.0", "=acme/wiki-mcp-server:1.2", "API_KEY=",
		"SPACE_KEY=DEV_OPS", "SORT_KEY=created_at", "TOKEN_EXPIRY=3600s", "GOOGLE_APPLICATION_CREDENTIALS=creds.json",
		"=mcp/git@sha256:" + strings.Repeat("ab12", 16),
	} {
		if name, value, _ := strings.Cut(pair, "="); Is(name, value) {
			t.Errorf("%s is taken for a secret", pair)
		}
	}
}

func TestArgumentsAreJudgedUnderTheirNames(t *testing.T) {
	for args, want := range map[string]string{
		"-e WIKI_KEY=open-sesame -e STAGE=production -e GITHUB_TOKEN wiki": "-e ${ARGUMENT_2} -e STAGE=production -e GITHUB_TOKEN wiki",
		"--headers X-Api-Key sesame --headers X-Team shop":                 "--headers X-Api-Key ${ARGUMENT_3} --headers X-Team shop",
		"-p sesame -p 8080:80/tcp -p @acme/wiki":                           "-p ${ARGUMENT_2} -p 8080:80/tcp -p @acme/wiki",
	} {
		if got := strings.Join(Vault{}.ConcealArgs(strings.Fields(args), nil), " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAURLKeepsAllButItsSecrets(t *testing.T) {
	vault := Vault{}
	got := vault.ConcealURL("https://wiki.example/s/" + random + "/mcp?mode=read&apiKey=open%20sesame&debug")
	if want := "https://wiki.example/s/${URL_KEY_1}/mcp?mode=read&apiKey=${URL_KEY_2}&debug"; got != want || vault["URL_KEY_2"] != "open sesame" {
		t.Errorf("got %s with %v", got, vault)
	}
}

// Whatever is concealed comes back when the worker fills it in, and concealing again finds nothing more.
func TestConcealingLosesNothing(t *testing.T) {
	pieces := []string{"--token", "--port", "-p", "=", " ", "/", "8080", "sesame", random, "https://a.example/", "?key", "&", "@", ":", "é"}
	source := rand.New(rand.NewPCG(1, 2))
	text := func() (text string) {
		for range 1 + source.IntN(5) {
			text += pieces[source.IntN(len(pieces))]
		}
		return text
	}
	for range 3000 {
		vault, args := Vault{}, []string{text(), text(), text()}
		concealed := vault.ConcealArgs(args, nil)
		if again := (Vault{}).ConcealArgs(concealed, nil); !slices.Equal(again, concealed) {
			t.Fatalf("%q became %q and then %q", args, concealed, again)
		}
		for i, arg := range concealed {
			if vault.Fill(arg) != args[i] {
				t.Fatalf("%q became %q with %q", args, concealed, vault)
			}
		}
		address := "https://b.example/" + url.PathEscape(text()) + "?" + text()
		if got, _ := url.PathUnescape(vault.Fill(vault.ConcealURL(address))); got != must(url.PathUnescape(address)) {
			t.Fatalf("%s became %s", address, got)
		}
	}
}

func must(text string, _ error) string { return text }
