package redact_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/x509"
	"encoding/base64"
	pemfile "encoding/pem"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/must"
)

const (
	hexDigits = "0123456789abcdef"
	capitals  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	base62    = "abcdefghijklmnopqrstuvwxyz0189" + capitals
)

// carriers are files as people keep them. ‹P› is a password, ‹Tn› n letters and digits, ‹Hn› hex, and ‹Cn› capitals.
var carriers = []string{
	"DB_HOST=db\nDB_PASSWORD=‹P›\nPORT=1", "export SMTP_PASS='‹P›'", "DB_PASSWORD_PROD=\"‹P›\"", "DEPLOYER_KEY=0x‹H64›",
	"db:\n  user: app\n  password: ‹P›", "db:\n  password: >-\n    ‹P›\n  user: app", "[client]\npassword = ‹P›",
	"env:\n- name: DB_PASSWORD\n  value: ‹P›\n- name: MODE\n  value: fast",
	"[\n  {\n    \"name\": \"DB_PASSWORD\",\n    \"value\": \"‹P›\"\n  }\n]",
	"{\n  \"Name\": \"/prod/db/password\",\n  \"Type\": \"SecureString\",\n  \"Value\": \"‹P›\"\n}",
	`<add key="SmtpPassword" value="‹P›" />`, `<add connectionString="Server=db;User Id=sa;Password=‹P›;" />`,
	"<key>Password</key>\n<string>‹P›</string>", "<server>\n  <password>‹P›</password>\n</server>",
	"define( 'DB_PASSWORD', '‹P›' );", "'password' => '‹P›',", "FROM debian\nENV DB_PASSWORD ‹P›\nRUN true",
	"CREATE ROLE app WITH LOGIN PASSWORD '‹P›';", "CREATE USER 'app'@'%' IDENTIFIED BY '‹P›';",
	"cur" + "l -s -u 'admin:‹P›' https://example.com", "cur" + "l https://example.com \\\n  --user admin:‹P›",
	"mysql -u root -p‹P› shop",
	"docker login -u me -p ‹P› example.com", "redis-cli -a ‹P› ping", "requirepass ‹P›", "db.example:5432:shop:app:‹P›",
	`dsn := "app:‹P›@tcp(db:3306)/shop"`, "DATABASE_URL=postgres://app:‹P›@db/shop", "machine example.com\n  login me\n  password ‹P›",
	"const clientSecret =\n  '‹T40›';", "const password = process.env.DB_PASSWORD || '‹P›';", `password: str = "‹P›"`,
	"POSTGRES_PASSWORD: ${DB_PASSWORD:-‹P›}", `os.Setenv("API_TOKEN", "‹T32›")`, "spring.datasource.password=‹P›",
	"Access key ID,Secret access key\nAKIA‹C16›,‹T40›", "User name,Password,Console\nana,‹P›,one\nbo,‹P›,two",
	" id | password | role\n----+----------+-----\n  1 | ‹P› | admin", "ACCESSKEY\tAKIA‹C16›\t‹T40›\tActive",
	"{\n  \"d\": \"‹T43›\",\n  \"kty\": \"EC\"\n}", "Authorization: Bearer ‹T40›", "recovery seed: ‹H64›",
	"AQ.‹T50›", "ABSK‹T120›", "bedrock-api-key-‹T120›", "xoxe-1-‹C146›", "https://hooks.slack.com/triggers/‹T48›", "glrt-‹T20›",
	"gldt-‹T20›", "rk_prod_‹T24›", "abc8Q~‹T34›", "https://eth-mainnet.g.alchemy.com/v2/‹T32›", "https://mainnet.infura.io/v3/‹H32›",
	"chit-signer-‹C26›", "eyJ‹T200›.‹T86›", "ghp_‹T36›", "1234567890:AA‹T33›", "‹K›", "key: |\n‹K›",
	"API_KEY ?= ‹T32›", `#define WIFI_PASSWORD "‹P›"`,
	`sql.Open("mysql", "app:‹P›@/shop")`, "DSN=app:‹P›@(db:3306)/shop", "DSN=app:‹P›@tcp6([::1]:3306)/shop",
	"url=jdbc:oracle:thin:app/‹P›@db:1521/shop", "sqlplus app/‹P›@db", "keytool -list -storepass ‹P›", "ldapsearch -x -w ‹P› -b dc=example",
	"echo 'root:‹P›' | chpasswd", `echo -n "‹P›" | docker login -u me --password-stdin`, `ConvertTo-SecureString "‹P›" -AsPlainText`,
	"variable \"db_password\" {\n  type    = string\n  default = \"‹P›\"\n}", "{\n  \"db_password\": {\n    \"value\": \"‹P›\"\n  }\n}",
	`source.setPassword("‹P›");`, `server.login("me@example.com", "‹P›")`, `req.SetBasicAuth("app", "‹P›")`, `get(url, auth=("app", "‹P›"))`,
	`reader.option("password", "‹P›")`, `const char password[32] = "‹P›";`, `const API_KEY: &'static str = "‹T32›";`,
	`<entry key="db.password">‹P›</entry>`, "<password><![CDATA[‹P›]]></password>", `proxy_set_header Authorization "Basic ‹T24›";`,
	"[\n  \"--api-key\",\n  \"‹T40›\"\n]", `NSString *const kClientSecret = @"‹T40›";`,
	"DSN=shop;UID=app;PWD=‹P›;", `props.put("sasl.password", "‹P›");`,
	`db_pwd <- "‹P›"`, `builder.password("‹P›").build()`, `{password, "‹P›"}.`, `Dim password As String = "‹P›"`,
	`<wsse:Password Type="text">‹P›</wsse:Password>`, "DbPassword:\n  NoEcho: true\n  Default: ‹P›", "PASSWORD_DB=‹P›",
	"htpasswd -b users ana ‹P›", "mosquitto_sub -u ana -P ‹P› -t a", "smbclient -U ana%‹P› //files/a", "7z a -p‹P› a.7z a",
	"rabbitmqctl add_user ana ‹P›", "lftp -u ana,‹P› example.com", "echo '‹P›' | sudo -S true", "GRAPH_AUTH=graph/‹P›",
	`connect('db', 'root', '‹P›', 1)`, `sign(jwt, '‹T40›')`, "stats auth admin:‹P›", "Unseal Key 1: ‹T44›", "[passwords]\nana = \"‹P›\"",
	"Sign in with this password:\n\n  ‹H32›", "ALTER USER ana IDENTIFIED BY ‹P› ACCOUNT UNLOCK;", "Authorization: Splunk ‹T32›",
	"PRIVATE+KEY+example.com/log+‹H8›+‹T44›", "routing_key: ‹H32›", "CLUSTER_TOKEN=K10‹H64›::server",
	"SECRET_KEY_V2=‹T32›", "TOKEN_GITLAB=‹T60›", "Your API key is: ‹T60›",
}

// A planter makes up secrets, and remembers them.
type planter struct {
	*rand.Rand
	secrets map[string]string // the carrier of each
}

func (p planter) draw(alphabet string, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[p.IntN(len(alphabet))]
	}
	return string(text)
}

func (p planter) fill(t *testing.T, carrier string) string {
	var text strings.Builder
	for rest := carrier; ; {
		before, after, found := strings.Cut(rest, "‹")
		text.WriteString(before)
		if !found {
			return text.String()
		}
		var kind, secret string
		kind, rest, _ = strings.Cut(after, "›")
		switch size := 0; kind {
		case "P":
			secret = p.draw(base62, 4+p.IntN(6)) + p.draw("!*-_+^", p.IntN(2)) + p.draw(hexDigits[:10], 1) + p.draw(base62, 4+p.IntN(6))
		case "K":
			key := must.Get(ecdsa.ParseRawPrivateKey(elliptic.P384(), []byte(p.draw(base62, 48))))
			der := must.Get(x509.MarshalPKCS8PrivateKey(key))
			text.Write(pemfile.EncodeToMemory(&pemfile.Block{Type: "PRIVATE" + " KEY", Bytes: der}))
			encoded := base64.StdEncoding.EncodeToString(der)
			p.secrets[encoded[48:64]], p.secrets[encoded[70:100]] = carrier, carrier
			continue
		default:
			_, err := fmt.Sscan(kind[1:], &size)
			must.Do(t, err)
			secret = p.draw(map[byte]string{'T': base62, 'H': hexDigits, 'C': capitals}[kind[0]], size)
		}
		p.secrets[secret] = carrier
		text.WriteString(secret)
	}
}

func TestSecretsAreFoundInWhatRealCommandsPrint(t *testing.T) {
	must.Have(t, "sh", "git", "grep", "diff", "sed")
	dir, p := t.TempDir(), planter{rand.New(rand.NewPCG(3, 4)), map[string]string{}}
	for i := range 5 * len(carriers) {
		must.Write(t, filepath.Join(dir, fmt.Sprintf("file-%d.txt", i)), "# settings\n"+p.fill(t, carriers[i%len(carriers)])+"\n# end\n")
	}
	planted, missed := 0, 0
	for _, command := range []string{
		"cat *", "cat -n *", "grep -rn . .", "grep -n -A9 settings *", "grep --color=always -n -i -E 'pass|key|_|$' *", "tail -n 99 *",
		"for f in *; do diff -u $f /dev/null; done", "for f in *; do diff /dev/null $f; done", "sed 's/$/\r/' *", "sed 's/^/web-1  | /' *",
		"mkdir ../none; git diff --no-index . ../none", "git diff --no-index --color=always ../none .",
		"for f in *; do head -n 4 $f | cat -n; done", "for f in *; do grep -v BEGIN $f; done",
	} {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", command+"; true")
		cmd.Dir = dir
		printed := string(must.Get(cmd.Output()))
		whole, lines := must.Get(json.Marshal(printed)), must.Get(json.Marshal(strings.Split(printed, "\n")))
		asLines, _ := redact.JSON(lines, redact.All)
		asText := redact.Text(printed, redact.All)
		if redact.Text(asText, redact.All) != asText {
			t.Errorf("after %s, a second pass changes the text", command)
		}
		for form, clean := range map[string]string{
			"text": asText, "a stream": stream(printed, func() int { return 97 }),
			"escaped text": redact.Text(string(whole), redact.All), "an array of lines": string(asLines),
		} {
			for secret, carrier := range p.secrets {
				if !strings.Contains(printed, secret) {
					continue
				}
				planted++
				if strings.Contains(clean, secret[len(secret)-7:]) || strings.Contains(clean, secret[:7]) {
					missed++
					t.Errorf("%q, after %s, as %s: %s is left", carrier, command, form, secret)
				}
			}
		}
	}
	if t.Logf("%d of %d missed", missed, planted); planted < 200*len(carriers) {
		t.Errorf("the commands printed only %d secrets", planted)
	}
}

// cases gives every text of these tests, with secrets and without.
func (p planter) cases(t *testing.T) []string {
	pieces := append(secrets(), harmless...)
	for i, marked := range pieces {
		pieces[i], _ = unmark(marked, redact.All)
	}
	for _, carrier := range carriers {
		pieces = append(pieces, p.fill(t, carrier))
	}
	return pieces
}

func TestASecondPassChangesNothingWhicheverCaseFollowsAnother(t *testing.T) {
	cases := planter{rand.New(rand.NewPCG(7, 8)), map[string]string{}}.cases(t)
	for _, first := range cases {
		for _, second := range cases {
			once := redact.Text(first+"\n"+second, redact.All)
			if twice := redact.Text(once, redact.All); twice != once {
				t.Errorf("%q became %q", once, twice)
			}
		}
	}
}

// TestAnyMixOfPiecesIsRedactedAlikeInAStream puts the cases' fragments side by side, where one rule's bounds meet another's.
func TestAnyMixOfPiecesIsRedactedAlikeInAStream(t *testing.T) {
	p := planter{rand.New(rand.NewPCG(5, 6)), map[string]string{}}
	pieces := p.cases(t)
	joints := []string{"", "", " ", "\n", "\n", `\n`, "\x1b[m", `\"`, "=", ":", "-", ",", "|", "&quot;"}
	for range 20000 {
		var text string
		for range 1 + p.IntN(4) {
			piece := pieces[p.IntN(len(pieces))]
			from := p.IntN(len(piece)+1) * p.IntN(2)
			text += piece[from:len(piece)-p.IntN(len(piece)-from+1)*p.IntN(2)] + joints[p.IntN(len(joints))]
		}
		want := redact.Text(text, redact.All)
		if got := stream(text, func() int { return 1 + p.IntN(20) }); got != want {
			t.Errorf("%q\nas a stream: %q\n   as a whole: %q", text, got, want)
		}
		if again := redact.Text(want, redact.All); strings.Contains(again, "[REDACTED:[") {
			t.Errorf("a second pass cuts into a mark of %q: %q", want, again)
		}
		quoted := must.Get(json.Marshal(strings.Split(strings.ToValidUTF8(text, ""), "\n")))
		if out, _ := redact.JSON(quoted, redact.All); !jsontext.Value(out).IsValid() {
			t.Errorf("%s became %s", quoted, out)
		}
	}
}

func TestCodeProseAndNumbersAreLeftAlone(t *testing.T) {
	for _, text := range []string{
		"verifyAccessToken: async (token) => {", "clientSecret = isPublicClient ? undefined : other", `"pbkdf2-password": "1.2.1",`,
		`resetPassword: "/auth/reset",`, `"forgot_password": "Forgot your password?",`, `"password": "Mot de passe",`, `"password": "密码"`,
		"Access denied for user root (using password: YES)", "--- PASS: TestThing/case1 (0.00s)", "FILTER_PASS = 0x2",
		"const big = 4111111111111111", "[4012888888881881, 5555555555554444]", "inode 4111111111111111", "0600 5700 6000 6900 7200 7b00",
		"this.password = arg2;", "{password:e,user:t}", "secretKey: Uint8Array): void", "PrivateKey: testRSA2048PrivateKey,",
		`ACCESS_TOKEN = "access_token"`, "const accessToken = credentials?.access_token;", "kind ? 'refresh_token' : 'code'",
		`url + "?oauth_token="+oauth_token);`, "docker run -u 1000:1000 -p 8080:80 image", "mysql -u root -p shop",
		"sshpass -e ssh -p 2222 host",
		"func f(user, password, host string)\nf(alpha1234, beta12345, gamma1234)", "| password | string |\n| other | base64Url1 |",
		`{"cursor": "eyJ` + made(20) + "." + made(30) + "." + made(43) + `", "handle": "key_` + made(24) + `"}`,
		"token: " + "EPj" + strings.Repeat("FWdd5Auf", 5) + "v", "{ accessToken: accessTokenEntity }", `"Cookie1": {"OldValue1a", "b"},`,
		"token: '0x20c0...babe',", `accessToken: "STRING_VALUE",`, "const MASTER_SECRET = utf8ToBytes('seed');", "auth2Token: 'AUTH2',",
		"c359:f57c:21e5:39eb:1187:e501:f936:b452", "- name: MODE\n  value: fast1234", "mongodb://user:pass@host/db",
		"import x from '@/lib/x'", "src/a.ts:12:alias@/lib", "url.replace(/user:[^@]+@/, '')", "width:full@(size)", "app:${PASSWORD}@/shop",
		`echo "$PASSWORD" | docker login --password-stdin`, `echo "${USER}:${PASSWORD}" | chpasswd`, "use -password to set it",
		`login(user, "remember"); log(a, "version12345")`, `request.Header.Get("Authorization")`, `setToken("identifier")`,
		`<string name="password">Contraseña</string>`, `<a name="password"><b id="h1">Password1</b></a>`, "password[0] = other1",
		"variable \"region\" {\n  default = \"eu-west-1\"\n}", "password: {value: 'hidden'}", "- **password**: the user's own",
		"TOKEN_MINT=" + made(44), "config.password = await read(name)", "case Kind.AccessToken:const t = 1", "MODE_WITH_PASSWORD: 0x00000100,",
		"readonly DEPTH_PASS: 0x0B96;", "box.password=!1,box.rows=3", `type=e?"password":"text"`, `gistSecret: register$1("gist", 1),`,
		" * api_key => INT16", ".quick-input-list .quick-input-list-entry .quick-input-list-entry-action-bar .action-label",
		"[\n  \"--password\",\n  \"--connect-timeout\"\n]",
		"arn:aws:secretsmanager:us-east-1:123456789012:secret:shop-a1B2c3", "password: tString", "this.password=void 0}",
		"privateKey = bufToB64Url(pair.key)", `IsNotACreditCard: "91738",`, "PWD=/build2024", `PWD=C:\build2024`,
		"Accepted password for maple2024 from 10.0.0.1", "sudo passwd maple2024", "mysql -u ana -p shop2024", "password.txt\nreport2024",
		"password reset, request id: " + made(12), "aws list-keys --next-token " + made(40), `"issuer": "did:key:z6Mk` + made(44) + `"`,
		"example.com/jwt v1.0.0 h1:" + made(43) + "=", "key example.com/log+1a2b3c4d+A" + made(43), "host key ssh-ed25519 " + made(68),
		`auth("PBKDF2WithHmacSHA256", "stringToUTF8Array")`, "src/auth/login.ts:3:check('" + made(12) + "')", "mkdir -p Backup2024",
		"arn:aws:secretsmanager:us-east-1:123456789012:secret:Shop1-a1B2c3", `log("No API key:", err);`,
		"border-image-repeat.border-image-slice.border-image-source.border-left-color",
		"columnEncryptionKey: " + "Aead256" + "Cbc256EncryptionKey;",
		"if (k.startsWith('-----BEGIN PRIVATE" + " KEY-----')) {\n  return strip(k, someOtherArgument, '-----END PRIVATE" + " KEY-----')",
	} {
		if got := redact.Text(text, redact.All); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestAMarkOverASecretIsToldFromAMention(t *testing.T) {
	const mention = "// prints password=[REDACTED:PASSWORD]\n"
	stored := "PORT=1\nDB_PASSWORD=" + made(12) + "\n"
	seen := redact.Text(stored, redact.All)
	for _, c := range []struct {
		stored, written string
		want            bool
	}{
		{stored, seen, true}, {stored, `{"renamed": "[REDACTED:SECRET]"}`, true}, {mention + stored, seen, true},
		{stored, "PORT=2\n", false}, {stored, stored + mention, false}, {mention, mention + mention, false}, {"", seen, false},
		{mention + stored, mention, false}, {stored, `marker = "[REDACTED:" + label + "]"`, false},
	} {
		if got := redact.All.Overwrites(c.stored, c.written); got != c.want {
			t.Errorf("%q over %q: %v", c.written, c.stored, got)
		}
	}
}
