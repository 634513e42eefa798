package redact_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/vectors"
)

// made gives n made-up letters and digits, so that no secret is written in this file.
func made(n int) string { return strings.Repeat("q7Zt3Kx9Wm", n/10+1)[:n] }

func pem(kind, body string) string {
	return "-----BEGIN " + kind + "-----\n" + body + "\n-----END " + kind + "-----"
}

const words = "legal winner thank year wave sausage worth useful legal winner thank yellow"

// secrets marks each secret as «LABEL|text».
func secrets() []string {
	return []string{
		"«API_KEY|sk-" + made(24) + "»",
		"use «API_KEY|sk-proj-" + made(20) + "_-" + made(20) + "», please",
		"The office's password is «PASSWORD|Autumn%Ph0enix9»", `page.fill('#password', '«PASSWORD|M4pl3@Purple3»')`,
		"Cookie: theme=dark; sessionid=«SECRET|" + strings.ToLower(made(32)) + "»; lang=en",
		"curl -i host\nSet-Cookie: a=1; connect.sid=«SECRET|" + made(32) + "»; Path=/",
		"vault login «API_KEY|hvs." + made(24) + "»",
		`gh secret set DEPLOY --body "«SECRET|swordfish12»"`,
		`<ns:Password>«PASSWORD|INO55BB10»</ns:Password>`, `<Password Type="text">«PASSWORD|INO55BB10»</Password>`,
		"«API_KEY|sk-ant-api03-" + made(90) + "»",
		"«API_KEY|sk-or-v1-" + made(64) + "»",
		"mcp__notes__«API_KEY|ghp_" + made(36) + "»",
		"«API_KEY|github_pat_" + made(22) + "_" + made(59) + "»",
		"«API_KEY|xoxb-1234-" + made(24) + "» «API_KEY|AIza" + made(35) + "» «API_KEY|sk_live_" + made(24) + "»",
		"«API_KEY|token" + made(24) + "» «API_KEY|API_" + made(24) + "»",
		`line\n«API_KEY|sk-` + made(24) + "»",
		"\x1b[31m«API_KEY|sk-" + made(24) + "»\x1b[0m",
		"id «AWS_KEY|AKIA" + strings.ToUpper(made(16)) + "».",
		"aws_secret_access_key = «AWS_KEY|" + made(20) + "/+" + made(18) + "»",
		"Authorization: «BEARER_TOKEN|Bearer abc.def-123»",
		"curl -H 'Authorization: «BEARER_TOKEN|Basic " + made(20) + "==»' host",
		"send «BEARER_TOKEN|bearer " + made(12) + "».",
		"«JWT|eyJ" + made(20) + ".eyJ" + made(30) + "." + made(43) + "». Next",
		"a\n«PRIVATE_KEY|" + pem("EC PRIVATE"+" KEY", made(64)+"\n"+made(8)) + "»\nb\n",
		"«PRIVATE_KEY|" + strings.ReplaceAll(pem("OPENSSH PRIVATE"+" KEY", made(64)), "\n", "\r\n  12\t") + "»",
		"private_key: \"«PRIVATE_KEY|" + pem("PRIVATE"+" KEY", made(64)) + "»\"",
		"«PRIVATE_KEY|-----BEGIN RSA PRIVATE" + " KEY-----\n" + made(64) + "\n" + made(64) + "»\n(cut short)",
		"«PRIVATE_KEY|AGE-SECRET-KEY-1" + strings.ToUpper(made(58)) + "»",
		"my words are «SEED_PHRASE|" + words + "», I think",
		"«SEED_PHRASE|" + strings.ReplaceAll(words, " ", "\n") + "»\n",
		"1. «SEED_PHRASE|" + strings.ReplaceAll(strings.ToUpper(words), " ", "\r\n2. ") + "»",
		"SECRET=«SEED_PHRASE|" + words + "»",
		"DB=«CONNECTION_STRING|postgresql://app:" + made(8) + "@db.example/x?ssl=1» ok",
		`"«CONNECTION_STRING|mongodb+srv://app:a/b#` + made(4) + `@db.example»"`,
		"clone «CONNECTION_STRING|https://me:" + made(8) + "@git.example/r.git».",
		"«CONNECTION_STRING|redis://:" + made(8) + "@cache:6379»",
		"user:«PASSWORD|" + made(12) + "»@/db", "user:«PASSWORD|sword@fish»@/db?tls=true", "user:«PASSWORD|swordfish»@tcp(db:3306)/db",
		"- **Password:** «PASSWORD|" + made(12) + "»", "| password | «PASSWORD|" + made(12) + "» |", "rootpw «PASSWORD|" + made(12) + "»",
		"the password is: «PASSWORD|Harbour-lantern42!»",
		"its password is «PASSWORD|harbourLantern42». Change it", `login.fill('Password', '«PASSWORD|Harbour1999!»')`,
		"Password: «PASSWORD|hunter2»", "the password is «PASSWORD|Issue#Ticket123» now", "htpasswd -b users build «PASSWORD|Maple#Tiger3»",
		"htpasswd -b users bob «PASSWORD|Build#2024xZ»", `passwords = ["«PASSWORD|Task#9xK2mQ7z»"]`,
		"the password for admin is «PASSWORD|Story2024»", "the password was «PASSWORD|Order#2024»", "password is now «PASSWORD|Case#2024»",
		"password: «PASSWORD|swordfish»\nuser: me",
		"DB_PASSWORD=«PASSWORD|swordfish» ./run",
		"DB_PASSWORD=«PASSWORD|correct-horse-secret»",
		"Server=db;Pwd=«PASSWORD|p@ss;w0rd»;Database=x",
		`password = "«PASSWORD|two \" words»" # note`,
		`{\"password\":\"«PASSWORD|swordfish»\"}`,
		`env["API_KEY"] = '«API_KEY|` + made(8) + `»'`,
		"<password>«PASSWORD|sword fish»</password>",
		"server --token «SECRET|" + made(16) + "» --password «PASSWORD|swordfish» --port 1",
		"https://api.example/?access_token=«SECRET|" + made(16) + "»&page=2",
		"API key: «API_KEY|" + made(12) + "»",
		"KEY=«API_KEY|" + made(30) + "»", `\"password \"«PASSWORD|` + made(12) + `»\"`,
		"cur" + "l -u «API_KEY|sk_live_" + made(24) + "»: host",
		"DB_PASSWORD=«PASSWORD|0xc0ffee»",
		"STRIPE_KEY=«API_KEY|" + made(30) + "»",
		"APP_KEY=«API_KEY|base64:" + made(43) + "=»",
		"machine example.com login me password «PASSWORD|" + made(24) + "»",
		"define('DB_PASSWORD', '«PASSWORD|" + made(24) + "»');",
		`const apiKey: string = "«API_KEY|` + made(24) + `»";`,
		`<add key="ApiKey" value="«API_KEY|` + made(24) + `»"/>`,
		"_auth=«SECRET|" + made(24) + "»",
		"«CONNECTION_STRING|https://" + made(30) + "@git.example/r.git»",
		"https://maps.example/?key=«API_KEY|" + made(30) + "»&z=1",
		"key=«HEX_SECRET|" + strings.Repeat("ab", 16) + "»",
		"ssn «SSN|078-05-1120», «SSN|078 05 1120» or SSN «SSN|078051120»",
		"«CARD_NUMBER|4111 1111 1111 1111» 12 29, «CARD_NUMBER|3782-822463-10005», «CARD_NUMBER|5555555555554444».",
	}
}

// unmark gives a marked text as it is before and after redaction.
func unmark(marked string, mode redact.Mode) (input, want string) {
	for {
		before, rest, ok := strings.Cut(marked, "«")
		input, want = input+before, want+before
		if !ok {
			return input, want
		}
		label, rest, _ := strings.Cut(rest, "|")
		var text string
		text, marked, _ = strings.Cut(rest, "»")
		input += text
		if mode == redact.All || label != "SSN" && label != "CARD_NUMBER" {
			text = "[REDACTED:" + label + "]"
		}
		want += text
	}
}

var harmless = []string{
	"password reset, see Issue#Ticket123", "Password bug is Issue#Ticket123", "Reset password Issue#Ticket123",
	"password rules: Bug#12345", `tags = ["password", "Issue#1234"]`, "the password prompt hangs in Ticket123 too",
	"to store a password, see Cipher#Update2", "Wrong password prompt, ticket Helpdesk2291",
	"session_id=" + made(24), "Cookie: theme=dark; session=expired", `<password type="text">required</password>`,
	"gh secret set A < f && git checkout -b feature/login2", "Use gh secret set with the --body flag", "set_cookie(sid=uuid4hex_value2)",
	"hvs.NewOpenAppSecretV2ParamsWithContext(ctx)", `<password hint="a"/>Something1</div>`,
	`login("Admin@server01")`, `gh secret set DB --body "$DB"`, "gh pr create --body " + made(12),
	"", "order 123456789", "card 4111 1111 1111 1112", "2027-01-02T11:25:17.123456789Z", "20270102112517", "0.4111111111111111",
	"call 555-123-4567", "rows 17 100 20 3000 5", "41111111-1111-1111-8111-111111111111",
	"digest e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
	"public key: " + strings.Repeat("ab", 32), "public_key=" + strings.Repeat("ab", 32),
	"the bearer of bad news uses Bearer authentication.", "Authorization: Bearer $TOKEN", "Authorization: Bearer <token>",
	"they would often walk down from their small house into town when there were some good things",
	strings.Repeat("true false ", 12), strings.Repeat("error\n", 20),
	"Forgot your password: click the link", "password: string", "password: Optional[str] = None", "password = os.getenv(\"DB\")",
	"password=password)", "Password: cfg.Password,", "if password == other {", "password: ${DB_PASSWORD}", "password: ********",
	"self.password = other", "T{AccessToken: msg, N: 1}", "secret: 7", `days {"secret":7},"a":1`, `passwordVar, apiKey = "DB_API_KEY"`,
	`input("Password: ")`, "use --password to set it", "/etc/passwd:1:root", "PWD=/srv/app", "PASSWORD=\nNEXT=1",
	"token = lexer.next()", "token: identifier", "max_tokens: 4096", "next_page_token=" + made(30), "token: 0x" + strings.Repeat("a1", 20),
	"tokenizeInputStreamWithEncoding", "api-gateway-7d9f8b6c5d-x2x4z", "sk-learn-compatible-estimators", "task-" + made(30),
	"password = base64.b16encode(raw[8:])", "private_key: ed25519.Ed25519PrivateKey, n: int", "private_key: _SSH_KEY_TYPES,",
	"f(key_password=key_password, Passwd=pair[1])", "secret := clients*each", "PUBLIC_KEY=" + made(40),
	"GPG_KEY=" + strings.Repeat("A1", 20),
	`START = "-----BEGIN OPENSSH PRIVATE` + ` KEY-----"` + "\n" + `END = "-----END OPENSSH PRIVATE` + ` KEY-----"`,
	"the secret commit " + made(30), "password reset in " + strings.Repeat("a1", 20), "auth: required",
	"redis://localhost:6379/0", "https://example.com:8080/a@b", "postgres://app:${PASS}@db/x", "ssh://git@example.com:22/r",
	made(70) + "/AIza" + made(35) + "+" + made(9), pem("CERTIFICATE", made(64)),
	"a\nc8Q~" + made(34), "cur" + "l -u\nhost:8080",
	"it starts with -----BEGIN PRIVATE" + " KEY----- and so on",
}

func TestSecretsAreReplacedAndNothingElse(t *testing.T) {
	for _, mode := range []redact.Mode{redact.All, redact.Credentials} {
		for _, marked := range append(secrets(), harmless...) {
			input, want := unmark(marked, mode)
			if got := redact.Text(input, mode); got != want {
				t.Errorf("mode %d: %q\n got %q\nwant %q", mode, input, got, want)
			}
			if again := redact.Text(want, mode); again != want {
				t.Errorf("a second pass turns %q into %q", want, again)
			}
			quoted, _ := json.Marshal([]string{input})
			wantQuoted, _ := json.Marshal([]string{want})
			if got, found := redact.JSON(quoted, mode); !bytes.Equal(got, wantQuoted) || found != (input != want) {
				t.Errorf("as JSON: got %s, %v, want %s", got, found, wantQuoted)
			}
		}
	}
}

func TestTheAgentsKeyFileIsRedacted(t *testing.T) {
	file := `{"seed":"` + strings.Repeat("9f3a07c1", 8) + `"}`
	if got := redact.Text(file, redact.Credentials); got != `{"seed":"[REDACTED:PRIVATE_KEY]"}` {
		t.Error(got)
	}
}

func TestTheTextBetweenTwoKeysIsKept(t *testing.T) {
	const between = "\nfunc main() {}\n"
	key := pem("TESTING KEY", "MIIEowIBAAKCAQEA"+made(48)+"\n"+made(64))
	got := redact.Text(key+between+key, redact.All)
	if !strings.Contains(got, between) || strings.Contains(got, made(10)) {
		t.Error(got)
	}
}

func TestHashesIDsTimesAndEncodedFilesAreIntact(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	r := rand.New(source)
	file := make([]byte, 1<<20)
	_, _ = source.Read(file)
	texts := []string{base64.StdEncoding.EncodeToString(file), base64.URLEncoding.EncodeToString(file), made(40) + "-sk-" + made(40)}
	for i := range 20000 {
		sum := file[i*32:][:32]
		ms := 1e12 + r.Int64N(1e12)
		texts = append(texts, hex.EncodeToString(sum), "h1:"+base64.StdEncoding.EncodeToString(sum), uuid.UUID(sum[:16]).String())
		texts = append(texts, fmt.Sprint(ms, ms*1000+7, ms*1e6+7))
	}
	for _, text := range texts {
		if got := redact.Text(text, redact.All); got != text {
			t.Errorf("%.80s became %.80s", text, got)
		}
	}
}

func TestMessagesKeepTheirCauses(t *testing.T) {
	for _, marked := range []string{
		"reading the passphrase: EOF", `unknown command "«API_KEY|ghp_` + made(36) + `»"`, "no file password=«PASSWORD|hunter2»",
	} {
		if input, want := unmark(marked, redact.Messages); redact.Text(input, redact.Messages) != want {
			t.Errorf("%q became %q", input, redact.Text(input, redact.Messages))
		}
	}
}

func TestJSONMembers(t *testing.T) {
	key := "ghp_" + made(36)
	for _, c := range [][2]string{
		{`{ "n": 1.50e+3, "pass\u0077ord" : "a b", "é":"\u00e9\ud800"}`,
			`{ "n": 1.50e+3, "pass\u0077ord" : "[REDACTED:PASSWORD]", "é":"\u00e9\ud800"}`},
		{`"\/\ud83d\ude00 \u0067` + key[1:] + `\n\\"`, `"\/\ud83d\ude00 [REDACTED:API_KEY]\n\\"`},
		{`{"password":1234,"id":4111111111111111,"cardNumber":4111111111111111}`,
			`{"password":"[REDACTED:PASSWORD]","id":4111111111111111,"cardNumber":"[REDACTED:CARD_NUMBER]"}`},
		{`{"X-Api-Key":["a","b"],"next":"c"}`, `{"X-Api-Key":["[REDACTED:API_KEY]","[REDACTED:API_KEY]"],"next":"c"}`},
		{`{"` + key + `":1,"` + key + `2":2,"[REDACTED:API_KEY]":3}`,
			`{"[REDACTED:API_KEY]":1,"[REDACTED:API_KEY]#2":2,"[REDACTED:API_KEY]#3":3}`},
		{`["--password","x1","y"]`, `["--password","[REDACTED:PASSWORD]","y"]`},
		{`{"name":"DB_PASSWORD","value":"x1"}`, `{"name":"DB_PASSWORD","value":"[REDACTED:PASSWORD]"}`},
		{`{"password":{"value":"` + made(9) + `"},"a":{"value":"` + made(9) + `"}}`,
			`{"password":{"value":"[REDACTED:PASSWORD]"},"a":{"value":"` + made(9) + `"}}`},
		{`{"password":{"type":"text"},"required":["password","user"],"secret":true,"token":"word","passwd":""}`},
		{`{"key":"` + strings.Repeat("ab", 32) + `","progressToken":"` + made(20) + `"}`},
	} {
		want := c[1]
		if want == "" {
			want = c[0]
		}
		if got, found := redact.JSON([]byte(c[0]), redact.All); string(got) != want || found != (c[1] != "") {
			t.Errorf("%s\n got %s, %v\nwant %s", c[0], got, found, want)
		}
	}
}

func stream(text string, size func() int) string {
	var out strings.Builder
	w := redact.All.NewWriter(&out)
	for text != "" {
		n := min(len(text), size())
		_, _ = w.Write([]byte(text[:n]))
		text = text[n:]
	}
	_ = w.Close()
	return out.String()
}

func TestStreamCatchesSecretsAcrossWrites(t *testing.T) {
	input, _ := unmark(strings.Join(append(secrets(), harmless...), "\n;\n"), redact.All)
	want := redact.Text(input, redact.All)
	r := rand.New(rand.NewPCG(1, 2))
	for _, most := range []int{1, 2, 7, 64, 1000} {
		if got := stream(input, func() int { return 1 + r.IntN(most) }); got != want {
			t.Errorf("writes of up to %d bytes give\n%s", most, got)
		}
	}
}

func TestStreamCatchesSecretsInAnEndlessLine(t *testing.T) {
	for _, padding := range []int{0, 37, 300} {
		input := strings.Repeat("password="+made(12)+strings.Repeat(" ", padding)+" sk-"+made(30)+" ", (3<<20)/(56+padding))
		if got := stream(input, func() int { return 65521 }); got != redact.Text(input, redact.All) {
			t.Errorf("with padding %d the stream differs from the whole", padding)
		}
	}
}

func TestStreamPassesOrdinaryLinesAtOnce(t *testing.T) {
	var out strings.Builder
	_, _ = redact.All.NewWriter(&out).Write([]byte("the server is ready\nand"))
	if out.String() != "the server is ready\n" {
		t.Errorf("got %q", out.String())
	}
}

func FuzzRedact(f *testing.F) {
	for _, marked := range append(secrets(), `{"password":[1,"\u0041"],"a":{"token":null}}`, `"password":"\u""0`) {
		input, _ := unmark(marked, redact.All)
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want := redact.Text(text, redact.All)
		if got := stream(text, func() int { return 3 }); got != want && len(text) < 4096 {
			t.Errorf("stream gives %q, whole gives %q", got, want)
		}
		quoted, _ := json.Marshal(map[string]string{text: text})
		for _, doc := range [][]byte{[]byte(text), quoted} {
			if out, _ := redact.JSON(doc, redact.All); jsontext.Value(doc).IsValid() && !jsontext.Value(out).IsValid() {
				t.Errorf("%s became %s", doc, out)
			}
		}
	})
}

func TestMotebitsSecretsAreFoundAndItsMissesToo(t *testing.T) {
	var recorded struct {
		Cases []struct {
			Input    string `json:"input"`
			Redacted string `json:"redacted"`
		} `json:"redaction"`
	}
	text, err := os.ReadFile(vectors.Own("motebit/policy.json"))
	if err != nil || json.Unmarshal(text, &recorded) != nil || len(recorded.Cases) == 0 {
		t.Fatal("cannot read the cases: ", err)
	}
	for _, c := range recorded.Cases {
		got := redact.Text(c.Input, redact.All)
		clean := slices.Contains(harmless, c.Input) || c.Input == "nothing here"
		if (got == c.Input) != clean {
			t.Errorf("%q became %q", c.Input, got)
		}
		// We keep a value's name, so ours may have more before the same mark.
		if !clean && c.Redacted != c.Input && !strings.HasSuffix(got, c.Redacted) {
			t.Errorf("%q became %q, and for Motebit %q", c.Input, got, c.Redacted)
		}
	}
}
