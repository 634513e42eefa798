package redact_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/must"
)

func TestAPipedPasswordGoesWholeHoweverItIsWritten(t *testing.T) {
	expect := func(line, want string) {
		t.Helper()
		if got := redact.Text(line, redact.All); got != want {
			t.Errorf("%s\n gives %s", line, got)
		}
		quoted := func(text string) string {
			return strings.ReplaceAll(string(must.Get(json.Marshal(text))), `\u0026`, "&")
		}
		if got := redact.Text(quoted(line), redact.All); got != quoted(want) {
			t.Errorf("%s\n gives %s", quoted(line), got)
		}
	}
	for _, password := range []string{"swordfish", "k9;Zq7pLm2x", ";Tr0ub4dor9x", "Zq7|pLm&2x", "k9:Zq7pLm2x", "Zq7 pLm2x k9"} {
		for _, line := range []string{
			`echo 'ana:‹P›' | chpasswd`, `echo  "ana:‹P›"|sudo chpasswd`, `echo ana:'‹P›' | chpasswd`, `echo 'ana:‹P›' | tee -a log | chpasswd`,
			`echo "‹P›" | docker login -u ana --password-stdin`, `cd /srv; echo -n '‹P›' | sudo -S true`, `printf '%s' '‹P›' | kinit ana`,
			`(echo '‹P›'; echo '‹P›') | passwd ana`, `{ echo '‹P›' && echo '‹P›'; } | smbpasswd -s ana`, `printf '‹P›' | gh secret set DB`,
		} {
			expect(strings.ReplaceAll(line, "‹P›", password), strings.ReplaceAll(line, "‹P›", "[REDACTED:PASSWORD]"))
		}
	}
	for _, line := range []string{
		"echo hello | grep passwd", "echo hello | sudo tee -a /etc/passwd", "echo starting; cat users | chpasswd",
		`echo "$(cat file)" | kinit ana`, "echo $(cat file) | kinit ana", `printf '%s' "$DB" | gh secret set DB`,
	} {
		expect(line, line)
	}
}
