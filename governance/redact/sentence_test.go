package redact_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/must"
)

// expectHex puts hex digits of some sizes for ‹H›, and expects the mark there, or no change if it is empty.
func expectHex(t *testing.T, sentence, mark string, sizes ...int) {
	t.Helper()
	for _, size := range sizes {
		input := strings.ReplaceAll(sentence, "‹H›", strings.Repeat("9f3a07c1", size/8))
		want := input
		if mark != "" {
			want = strings.ReplaceAll(sentence, "‹H›", "[REDACTED:"+mark+"]")
		}
		if got := redact.Text(input, redact.All); got != want {
			t.Errorf("%s\n gives %s", input, got)
		}
		quoted := func(text string) string { return string(must.Get(json.Marshal(text))) }
		if got := redact.Text(quoted(input), redact.All); got != quoted(want) {
			t.Errorf("%s\n gives %s", quoted(input), got)
		}
	}
}

func TestHexGoesWhereItsSentenceCallsItASecret(t *testing.T) {
	for sentence, mark := range map[string]string{
		"The token is ‹H›.": "HEX_SECRET", "Use the token ‹H› to sign in": "HEX_SECRET", `my access token was "‹H›"!`: "HEX_SECRET",
		"Your API key is ‹H›, keep it safe": "API_KEY", "the shared secret is: `‹H›`": "HEX_SECRET", "the password is ‹H›": "PASSWORD",
		"‹H› is your new API key.": "API_KEY", "Send ‹H› as the token for now": "HEX_SECRET", "(GITHUB_TOKEN is ‹H›)": "HEX_SECRET",
	} {
		expectHex(t, sentence, mark, 32, 40, 64)
	}
	// Forty digits are more often a commit or a fingerprint here.
	for sentence, mark := range map[string]string{
		"the key is ‹H›": "HEX_SECRET", "refused token ‹H› at noon": "HEX_SECRET", "ana: here's the api key for staging: ‹H›": "API_KEY",
		"Use this token to call the API until Monday: ‹H›. Then ask.": "HEX_SECRET", "The key for the backups is ‹H›": "HEX_SECRET",
	} {
		expectHex(t, sentence, mark, 32, 64)
		expectHex(t, sentence, "", 40)
	}
}

func TestHexStaysWhereItsSentenceIsAboutSomethingElse(t *testing.T) {
	for _, sentence := range []string{
		"the public key is ‹H›", "signed with the key ‹H›", "gpg: using RSA key ‹H›", "the agent key is ‹H›", "The signing key is ‹H›",
		"the cache key for this step: ‹H›", "the idempotency key is ‹H›", "Restored from key ‹H›", "‹H› is the key", "‹H› is your public key",
		"the next page token is ‹H›", "the SHA-256 of the token is ‹H›", "The id of your API key is ‹H›", "the token hash is ‹H›",
		"the token was fixed in ‹H›", "Add token to parser: ‹H›", "the token for this request id: ‹H›", "the token expired. Trace: ‹H›",
		"the token is 0x‹H›", "the token is ‹H›.json", "the token is in /tmp/‹H›", "with a token all tests pass ‹H›",
		"‹H› is the token parser", "‹H› Rotate the API key", "the token\n‹H›", "the key for the image is sha256:‹H›",
		"example.org/x/token ‹H›", "lexer.token ‹H›",
	} {
		expectHex(t, sentence, "", 32, 40, 64)
	}
	expectHex(t, "the token is ‹H›", "", 24)
	expectHex(t, "the token is "+strings.Repeat("0", 32), "", 0)
}
