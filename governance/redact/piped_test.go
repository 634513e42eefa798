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
			return strings.NewReplacer(`\u0026`, "&", `\u003c`, "<", `\u003e`, ">").Replace(string(must.Get(json.Marshal(text))))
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
			`echo -e 'ana:‹P›' 2>&1 | chpasswd`, `(echo '‹P›'; echo '‹P›') 2>&1 | passwd`, `sh -c "(echo '‹P›'; echo '‹P›')" | passwd`,
			`printf "%s\n" '‹P›' | sudo -S ls`, `printf '‹P›\n' | sudo -S ls`, `echo -e "‹P›\n‹P›" | passwd ana`,
			`echo $'‹P›\n‹P›' | passwd`,
			`printf '%s\n%s\n' '‹P›' "‹P›" 2>&1 | smbpasswd -s ana`, `printf 'ana:‹P›\nbo:‹P›\n' | chpasswd`,
			`printf '‹P›\ny\n' | sudo -S rm -i a`,
			`printf '%s:%s\n' ana '‹P›' bo '‹P›' | chpasswd`, `printf 'ana:%s\n' '‹P›' | chpasswd`,
			`printf '‹P›\n‹P›\n' | cryptsetup luksFormat d`,
			`printf '‹P›\r\n' | sudo -S ls`, `printf '‹P›\r\n‹P›\r\n' | passwd ana`, `printf '%s\r\n' '‹P›' | kinit ana`,
			`printf '‹P›\n‹P›\n' | sudo -S setup`, `echo '‹P›' 2>/dev/null | kinit`,
			"| 1 | `echo 'ana:‹P›' | chpasswd` | ok |", `kinit <<< '‹P›'>/dev/null`, "Use `sudo -S ls <<< '‹P›'`.",
			`sudo -S ls <<< '‹P›'`, `sudo -S <<<"‹P›" ls; echo done`, `chpasswd <<< 'ana:‹P›'`, `passwd ana <<< $'‹P›\n‹P›'`,
			`docker login -u ana --password-stdin <<< '‹P›' && docker push x`,
			"echo start\nprintf '%s\\n' '‹P›' | kinit ana\necho end",
			`yes '‹P›' | passwd ana`, `RUN yes "‹P›" | passwd`, `useradd ana && yes '‹P›' | sudo smbpasswd -a ana`,
			`web-1  | echo '‹P›' | sudo -S ls | wc`, "echo '‹P›' | sudo -S ls |\n  wc",
		} {
			expect(strings.ReplaceAll(line, "‹P›", password), strings.ReplaceAll(line, "‹P›", "[REDACTED:PASSWORD]"))
		}
	}
	for _, password := range []string{"swordfish", `k9\&Zq7pLm2x`, `k9\)Zq7pLm2x`, `k9\'Zq7pLm2x`, `sword\|fish`} {
		for _, line := range []string{
			`ssh h "echo ok" && echo root:‹P› | chpasswd`, `sh -c 'echo start'; echo ‹P› | sudo -S ls`,
			`bash -c 'echo "root:‹P›"' | chpasswd`, `for u in a b; do echo $u:‹P›; done | chpasswd`,
			`if true; then echo root:‹P›; fi | chpasswd`, `echo ‹P› | tee pw && sudo -S true < pw`, `echo ‹P› | tee >(kinit ana)`,
			`{"description":"echo test","command":"echo ‹P› | sudo -S ls"}`, `(echo ‹P›; echo ‹P›) | tee log | passwd`,
			`yes ‹P› | passwd`, `sh -c "yes ‹P› | passwd ana"`, "Run `yes ‹P› | passwd` as root.",
		} {
			expect(strings.ReplaceAll(line, "‹P›", password), strings.ReplaceAll(line, "‹P›", "[REDACTED:PASSWORD]"))
		}
	}
	for _, line := range []string{`echo ‹P› | sudo -S ls`, `echo root:‹P› | chpasswd`, `echo -n ‹P›  | docker login --password-stdin`} {
		expect(strings.ReplaceAll(line, "‹P›", "correct horse battery"), strings.ReplaceAll(line, "‹P›", "[REDACTED:PASSWORD]"))
	}
	expect(`echo 'yes sir' | passwd`, `echo '[REDACTED:PASSWORD]' | passwd`)
	expect(`echo correct horse battery | passwd ana`, `echo [REDACTED:PASSWORD] | passwd ana`)
	expect(`| 7 | echo root:Zq7pLm2xk9 | chpasswd | ok |`, `| 7 | echo root:[REDACTED:PASSWORD] | chpasswd | ok |`)
	expect(`sudo -S ls <<< swordfish && ls`, `sudo -S ls <<< [REDACTED:PASSWORD] && ls`)
	expect(`echo 'sword'\''fish' | sudo -S true`, `echo '[REDACTED:PASSWORD]' | sudo -S true`)
	for _, line := range []string{
		`echo "$USER:$PASS" | chpasswd && passwd -e ana`, `echo "ana:$PASS" | gh secret set X`, `os.system("echo " + pw + " | kinit")`,
		`echo "deb stable main" | sudo tee x.list && echo "$P" | docker login --password-stdin`,
		`echo "$NAME is ready" | logger; passwd ana`, `echo "some line" | sudo -u root tee -a /etc/passwd`,
		`os.system("echo 'root:" + pw + "' | chpasswd")`,
		`sudo -S ls <<< "$PASS"`, `grep passwd <<< "some text"`, `passwd ana; cat <<< done`, `chpasswd <<< "$USER:$PASS"`,
		`"login": "docker login --password-stdin <<< \"$TOKEN\"",`, "Use `sudo -S ls <<< \"$PW\"`.", "sudo -S ls <<< `cat pw`",
		`log(">>> passwd changed <<<")`, `echo ">>> running chpasswd <<<" && echo "done"`, `{"msg":"passwd <<<","n":1}`,
		`cmd = "sudo -S ls <<< ", other = "text here"`, "Use sudo -S <<< to pass it on.",
		`read -r user passwd uid <<< "root x 0"`, `echo "$PW" "x" | sudo -S ls`, "echo adding the users | tee log; passwd ana",
		"echo hello | grep passwd", "echo hello | sudo tee -a /etc/passwd", "echo starting; cat users | chpasswd",
		`echo "$(cat file)" | kinit ana`, "echo $(cat file) | kinit ana", `printf '%s' "$DB" | gh secret set DB`,
		`printf '%s\n' "$DB" | kinit ana`, `printf '%s:%s\n' root "$DB" | chpasswd`,
		`echo -e "$DB\n$DB" | passwd`, `echo -e "$DB\ny" | sudo -S rm -i a`,
		"echo starting\ncat users | chpasswd", "echo 'starting'\ncat 'users' | chpasswd", "printf '%s\\n' starting\ncat users | chpasswd",
		`printf '%s\n' one two | tee list && passwd ana`, `(printf '%s\n' started > log; cat pw) | passwd`,
		"| echo prints its arguments | passwd changes a password |", "  12\t| printf formats | kinit |\n", "+|echo 'hi'|passwd -l ana|  ",
		"| 1 | Use echo to print | x | use sudo -S to read it |", "| `echo` | echo text | `passwd` |", "| yes please | passwd |",
		"echo prints its arguments | passwd changes a password", "printf formats text | kinit gets a ticket",
		"yes | passwd ana", "yes '' | passwd", `yes "$PW" | passwd`, "yes YES | cryptsetup luksFormat d", "echo y | cryptsetup erase d",
		"yes it does | passwd", "say yes twice | passwd", "apt-get --yes upgrade | sudo -S tee log", "yes all | unzip a; passwd ana",
	} {
		expect(line, line)
	}
}
