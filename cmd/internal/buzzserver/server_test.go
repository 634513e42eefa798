package buzzserver

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/chit/chit"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/oracle"
	"github.com/chit/chit/internal/vectors"
)

const (
	appendPath  = "/public/buzz/audit/append"
	verifyPath  = "/public/buzz/audit/verify"
	entriesPath = "/public/buzz/audit/entries"
	ping        = `{"action":"buzz.ping"}`
)

type wallet struct {
	Address string `json:"address"`
	Key     string `json:"key"`
}

func (w wallet) sign(message string) string {
	key, _ := crypto.HexToECDSA(w.Key[2:])
	signature, _ := crypto.Sign(oracle.WalletHash(message), key)
	return fmt.Sprintf("0x%x", signature)
}

type wallets struct {
	Owner    wallet `json:"owner"`
	Agent    wallet `json:"agent"`
	Stranger wallet `json:"stranger"`
}

// A testServer is a server with one trusted owner, at the time of the vectors.
type testServer struct {
	testing.TB
	wallets
	config Config
	server *Server
	clock  time.Time
}

func newTestServer(t testing.TB) *testServer {
	r := &testServer{TB: t, wallets: vectors.Load[wallets](t, vectors.Own("oracle/keys.json")), clock: time.Date(2026, 9, 1, 12, 0, 0, 0,
		time.UTC)}
	r.config = Config{
		Log: filepath.Join(t.TempDir(), "audit.jsonl"), Owners: []evm.Address{evm.Address(common.HexToAddress(r.Owner.Address))},
		PerMinute: 1 << 30, Now: func() time.Time { return r.clock },
	}
	r.restart()
	t.Cleanup(r.stop)
	return r
}

func (r *testServer) stop() {
	if r.server != nil {
		must.Do(r, r.server.Close())
	}
	r.server = nil
}

func (r *testServer) restart() {
	r.Helper()
	r.stop()
	var err error
	r.server, err = New(r.config)
	must.Do(r, err)
}

func (r *testServer) send(method, path, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	r.server.ServeHTTP(w, httptest.NewRequestWithContext(r.Context(), method, "http://localhost"+path, strings.NewReader(body)))
	return w
}

// post requires the reply, written as its status and its canonical JSON, to hold each of the wanted texts.
func (r *testServer) post(path, body string, wanted ...string) canon.Doc {
	r.Helper()
	w := r.send(http.MethodPost, path, body)
	doc, err := canon.Parse(w.Body.Bytes())
	for _, text := range wanted {
		if got := fmt.Sprintf("HTTP %d %s", w.Code, doc.Value()); err != nil || !strings.Contains(got, text) {
			r.Errorf("%s %.300s\ngave %.900s, %v\nwant %s", path, body, got, err, text)
		}
	}
	return doc
}

// signedEntry gives the members of an entry with its actor named and a signature by signer.
func (r *testServer) signedEntry(actor, signer wallet, members string) string {
	r.Helper()
	body := fmt.Sprintf(`{%s,"actor":%q`, members, actor.Address)
	preimage := r.post(appendPath, body+"}", "HTTP 403", "actor-unproven").Text("preimage")
	return fmt.Sprintf(`%s,"actorSignature":%q}`, body, signer.sign(preimage))
}

func (r *testServer) vector(name string) string { return string(vectors.Read(r, vectors.Own(name))) }

func TestEveryListedRouteAnswers(t *testing.T) {
	r := newTestServer(t)
	r.config.Declaration = []byte(r.vector("motebit/transparency/awkward.json"))
	r.restart()
	list, _ := canon.Parse(r.send(http.MethodGet, "/public/buzz", "").Body.Bytes())
	count := 0
	for _, e := range list.Get("endpoints").Items() {
		w := r.send(e.Doc().Text("method"), e.Doc().Text("path"), "")
		count++
		if w.Code >= http.StatusNotFound || e.Doc().Text("method") == http.MethodGet && w.Code != http.StatusOK {
			t.Errorf("%s: %d %s", e, w.Code, w.Body)
		}
		if h := w.Header(); h.Get("Cache-Control") != "no-store" || h.Get("X-Oracle-Plane") != "public" ||
			h.Get("X-Oracle-Unsigned") != "true" {
			t.Errorf("%s: %v", e, h)
		}
	}
	if count != 13 {
		t.Errorf("%d routes", count)
	}
	if _, err := chit.Verify(r.send(http.MethodGet, DeclarationPath, "").Body.Bytes(), chit.Options{}); err != nil {
		t.Errorf("the published declaration: %v", err)
	}
}

func TestOnlyAVerifiedDeclarationIsPublished(t *testing.T) {
	r := newTestServer(t)
	r.stop()
	for _, name := range []string{
		"transparency/changed-and-rehashed.json", "transparency/unsigned-member.json", "credential/reputation.json",
	} {
		r.config.Declaration = []byte(r.vector("motebit/" + name))
		if _, err := New(r.config); err == nil || !strings.Contains(err.Error(), "cannot be published") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestCapabilityIsJudgedByTheServersClockAndOwners(t *testing.T) {
	r := newTestServer(t)
	const path = "/public/buzz/auth/verify"
	conditions := fmt.Sprint("chain=1&action=a&expires<", r.clock.Unix()+60)
	preimage := r.post("/public/buzz/auth/preimage", fmt.Sprintf(`{"agentAddress":%q,"conditions":%q}`, r.Agent.Address, conditions),
		"HTTP 200").Text("preimage")
	ask := func(owner wallet, more string) string {
		return fmt.Sprintf(`{"capability":["auth",%q,%q,%q],"agentAddress":%q%s}`, owner.Address, conditions, owner.sign(preimage),
			r.Agent.Address, more)
	}
	const scope = `,"chainId":1,"action":"a"`
	id := r.post(path, ask(r.Owner, scope), `"valid":true`, r.Owner.Address).Get("result").Doc().Text("id")
	r.post(path, ask(r.Owner, `,"chainId":1`), `"valid":false`, "scope-not-named")
	r.post(path, ask(r.Owner, `,"chainId":"2","action":"a"`), `"valid":false`, "chain-not-authorized")
	r.post(path, ask(r.Owner, `,"chainId":[2],"action":"a"`), "HTTP 400")
	r.post(path, ask(r.Stranger, scope+`,"owners":["`+r.Stranger.Address+`"]`), `"valid":false`, "owner-not-trusted")
	r.post("/public/buzz/auth/preimage", fmt.Sprintf(`{"agentAddress":%q}`, r.Agent.Address), "HTTP 400", "never expires")

	start := r.clock
	r.clock = start.Add(time.Minute)
	r.post(path, ask(r.Owner, scope+fmt.Sprint(`,"now":`, start.Unix())), `"valid":false`, `"expired"`)
	r.clock = start

	revoke := `"action":"grant.revoke","objectId":"` + id + `"`
	r.post(appendPath, r.signedEntry(r.Stranger, r.Stranger, revoke), "HTTP 200")
	r.post(path, ask(r.Owner, scope), `"valid":true`)
	r.post(appendPath, r.signedEntry(r.Owner, r.Owner, revoke), "HTTP 200")
	r.post(path, ask(r.Owner, scope), `"valid":false`, `"revoked"`)

	r.config.Owners = nil
	r.restart()
	r.post(path, ask(r.Owner, scope), `"valid":false`, "no-trusted-owners")
}

func TestOnlyASignedGrantOfATrustedOwnerIsActive(t *testing.T) {
	r := newTestServer(t)
	terms, _ := canon.Parse([]byte(r.vector("oracle/grant/ok.json")))
	const id = "05e1c5e52bcc6af49fe965f7c2b65c31f768dda33d698d2e3e444474262dfb99"
	withTTL := func(ttl string) string {
		return string(terms.With("ttlSeconds", canon.Value(ttl)).AppendWithout(nil, "expiresAt"))
	}
	request := r.post("/public/connect/request", `{"input":`+withTTL("3600")+`}`, "oracle-connect-request")
	message := r.post("/public/connect/assemble", `{"request":`+string(request.Value())+`}`, id,
		`"unsigned":true`).Get("signing").Doc().Text("message")
	r.post("/public/connect/request", withTTL("86401"), "HTTP 400", `"field":"expiresAt"`)
	r.post("/public/connect/assemble", r.vector("oracle/grant/wildcard.json"), "invalid-grant", `"field":"actions"`)

	record := func(signer wallet) string {
		return fmt.Sprintf(`{"grant":%s,"ownerSignature":%q}`, terms.Value(), signer.sign(message))
	}
	status := func(store, opts, want string) {
		t.Helper()
		body, count := `{"id":"`+id+`","store":[`+store+`],"opts":{`+opts+`}}`, `"count":0`
		if want == active {
			count = `"count":1`
		}
		r.post("/public/grants/get", body, `"status":"`+want+`"`)
		r.post("/public/grants/active", body, count)
	}
	status(record(r.Owner)+","+record(r.Agent)+",7", "", active)
	status(r.vector("oracle/grant-status/active.json"), "", "unsigned")
	status(record(r.Agent), "", "invalid")
	status(record(r.Owner), `"revoked":["rk.desk:1"]`, revoked)
	status(record(r.Owner), `"revoked":["`+id+`"]`, revoked)
	status(r.vector("oracle/grant-status/revoked-and-expired.json")+","+record(r.Owner), "", revoked)
	r.post("/public/grants/active", `{"store":[`+record(r.Owner)+`],"opts":{"chainId":1}}`, `"count":0`)
	r.post("/public/grants/get", `{"store":[],"id":"x"}`, "HTTP 404", "grant-not-found")
	r.post("/public/grants/active", `{"store":[`+strings.Repeat("0,", maxStore)+`0]}`, "HTTP 400")

	start := r.clock
	r.clock = start.Add(time.Hour)
	status(record(r.Owner), fmt.Sprint(`"now":`, start.Unix()), "expired")
	r.clock = start.Add(-24 * time.Hour)
	status(record(r.Owner), "", "invalid")
	r.clock = start

	owners := r.config.Owners
	r.config.Owners = nil
	r.restart()
	status(record(r.Owner), "", "untrusted")

	r.post(appendPath, r.signedEntry(r.Owner, r.Owner, `"action":"grant.revoke","objectId":"rk.desk:1"`), "HTTP 200")
	r.config.Owners = owners
	r.restart()
	status(record(r.Owner), "", revoked)
}

func TestNoClientWritesAsAnother(t *testing.T) {
	r := newTestServer(t)
	const members = `"action":"auth.grant","detail":{"n":1}`
	r.post(appendPath, r.signedEntry(r.Owner, r.Stranger, members), "HTTP 403")
	good := r.signedEntry(r.Owner, r.Owner, members)
	r.post(appendPath, strings.Replace(good, `"n":1`, `"n":2`, 1), "HTTP 403")
	r.post(appendPath, good, "HTTP 200", `"actor":"`+strings.ToLower(r.Owner.Address), `"seq":1`)
	r.post(appendPath, good, "HTTP 403")
	r.restart()
	r.post(appendPath, good, "HTTP 403")

	r.post(appendPath, `{"action":"buzz.ping","actor":"the owner"}`, "HTTP 400")
	r.post(appendPath, `{"action":"buzz.ping","stream":"oracle-exec"}`, "audit-stream-forbidden")
	r.post(appendPath, `{"action":"exec.broadcast"}`, "audit-action-forbidden")
	r.post(appendPath, `{"action":"grant.revoke","objectId":"x"}`, "HTTP 400")
	r.post(appendPath, `{"action":"buzz.ping","objectId":"order-1","detail":250}`, "HTTP 400")
	r.post(appendPath, `{"action":"buzz.ping","seq":9,"ts":"1999","hash":"x"}`, `"actor":null`, `"seq":2`, `"ts":"2026`)
	r.post(verifyPath, "", `"ok":true`, `"count":2`)
}

func TestServerNeverOpensAnotherLog(t *testing.T) {
	r := newTestServer(t)
	if _, err := New(r.config); err == nil || !strings.Contains(err.Error(), "another server") {
		t.Errorf("a second writer: %v", err)
	}
	r.stop()
	for _, text := range []string{
		r.vector("motebit/audit/chain.jsonl"), r.vector("oracle/audit-log/ok-two-streams.jsonl"), "notes", `{"half":`,
	} {
		must.Do(r, os.WriteFile(r.config.Log, []byte(text), 0o600))
		if _, err := New(r.config); err == nil || string(vectors.Read(t, r.config.Log)) != text {
			t.Errorf("took over %.40q: %v", text, err)
		}
	}
	gate := t.TempDir()
	must.Do(r, os.WriteFile(filepath.Join(gate, "checkpoint"), nil, 0o600))
	_, err := New(Config{Log: filepath.Join(gate, "9.jsonl")})
	if files, _ := os.ReadDir(gate); err == nil || len(files) != 1 {
		t.Errorf("wrote among a gate's segments: %v, %v", files, err)
	}
}

func TestServerAcceptsNoKey(t *testing.T) {
	r := newTestServer(t)
	key := r.Owner.Key
	for _, members := range []string{
		`"privateKey":"` + key + `"`, `"detail":{"memo":"use ` + key + ` here"}`, `"detail":[["` + key[2:] + `"]]`,
		`"detail":{"` + key + `":1}`,
		`"agentAddress":"` + key + `"`, `"revocationKey":"` + key + `"`, `"detail":{"valid":"` + key + `"}`,
		`"detail":{"password":"correct horse"}`,
		`"detail":"` + strings.Repeat("abandon ", 11) + `about"`,
	} {
		for _, e := range r.server.endpoints() {
			if w := r.send(e.Method, e.Path, `{"action":"buzz.ping",`+members+`}`); w.Code != http.StatusBadRequest ||
				!strings.Contains(w.Body.String(), leakCode) || strings.Contains(w.Body.String(), key[2:20]) {
				t.Errorf("%s with %.30s: %d %s", e.Path, members, w.Code, w.Body)
			}
		}
	}
	r.post(verifyPath, "", `"reason":"empty"`)
	r.post(appendPath, `{"action":"buzz.ping","detail":{"txHash":"0x`+strings.Repeat("ab", 32)+`"}}`, "HTTP 200")
}

func TestEveryReplyPassesTheScanner(t *testing.T) {
	r := newTestServer(t)
	r.stop()
	e := oracle.LogEntry{Stream: Stream, Action: "buzz.ping", Detail: canon.Value(`{"password":"correct horse"}`)}
	must.Do(r, e.Follow(nil, r.clock))
	line, _ := canon.Marshal(e)
	must.Do(r, os.WriteFile(r.config.Log, line.Value(), 0o600))
	r.restart()
	if reply := r.post(entriesPath, "{}", "HTTP 500", leakCode); bytes.Contains(reply.Value(), []byte("horse")) {
		t.Error("the secret got out")
	}
}

func TestLimits(t *testing.T) {
	r := newTestServer(t)
	padded := func(n int) string { return `{"action":"buzz.ping","detail":"` + strings.Repeat(" ", n) + `"}` }
	r.post(appendPath, padded(MaxBody), "HTTP 413")
	r.post(appendPath, padded(maxEntry), "HTTP 413")
	r.post(appendPath, `{"action":"buzz.ping","detail":9007199254740993}`, "HTTP 400", "as a string")
	r.post(appendPath, `{"action":"buzz.ping","action":"exec.sign"}`, "invalid-json")
	r.post(appendPath, `[]`, "bad-request")

	r.server.log.limit = 1
	r.post(appendPath, ping, "HTTP 200")
	r.post(appendPath, ping, "audit-full")
	r.post(appendPath, r.signedEntry(r.Stranger, r.Stranger, `"action":"buzz.ping"`), "audit-full")
	r.post(appendPath, r.signedEntry(r.Owner, r.Owner, `"action":"grant.revoke","objectId":"x"`), "HTTP 200")

	r.config.PerMinute = 1
	r.restart()
	r.post(verifyPath, "", "HTTP 200")
	if w := r.send(http.MethodGet, "/public/health", ""); w.Code != http.StatusTooManyRequests || w.Header().Get("Retry-After") != "60" {
		t.Errorf("%d %v", w.Code, w.Header())
	}
}

func TestConcurrentAppendsMakeOneChain(t *testing.T) {
	r := newTestServer(t)
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			for range 5 {
				r.post(appendPath, ping, "HTTP 200")
				r.post(verifyPath, "", `"ok":true`)
			}
		})
	}
	clients.Wait()
	r.clock = r.clock.Add(-time.Hour)
	head := r.post(appendPath, `{"action":"buzz.ping","detail":{"cut":"\ud83d"}}`, `"seq":41`).Get("entry").Doc().Text("hash")
	r.restart()
	r.post(entriesPath, `{"fromSeq":40,"limit":9}`, `"count":2`, head)
	r.post(entriesPath, `{"fromSeq":99}`, `"entries":[]`)
	if _, err := chit.Verify(vectors.Read(t, r.config.Log), chit.Options{Head: head}); err != nil {
		t.Error(err)
	}
}

func TestCrashAtAnyByteLosesNoAcknowledgedEntry(t *testing.T) {
	r := newTestServer(t)
	r.post(appendPath, ping, "HTTP 200")
	r.post(appendPath, `{"action":"buzz.ping","detail":{"é":[1.5,true]}}`, "HTTP 200")
	whole := vectors.Read(t, r.config.Log)
	first := bytes.IndexByte(whole, '\n') + 1
	for cut := len(whole) - 1; cut > first; cut -= 3 {
		r.stop()
		must.Do(r, os.WriteFile(r.config.Log, whole[:cut], 0o600))
		r.restart()
		r.post(appendPath, ping, `"seq":3`)
		r.post(verifyPath, "", `"ok":true`)
		if cut < len(whole)-1 {
			r.post(entriesPath, "", "log.recovered")
			if !bytes.Equal(vectors.Read(t, r.config.Log+".torn-2"), whole[first:cut]) {
				t.Fatal("the fragment was not kept")
			}
		}
	}
}

func TestChangesToTheLogAreNoticed(t *testing.T) {
	r := newTestServer(t)
	r.post(appendPath, ping, "HTTP 200")
	r.post(appendPath, ping, "HTTP 200")
	whole := vectors.Read(t, r.config.Log)
	must.Do(r, os.WriteFile(r.config.Log, whole[:bytes.IndexByte(whole, '\n')+1], 0o600))
	r.post(verifyPath, "", `"ok":false`, "head-mismatch")
	r.post(appendPath, ping, "HTTP 500")
	must.Do(r, os.WriteFile(r.config.Log, bytes.Replace(whole, []byte("ping"), []byte("pong"), 1), 0o600))
	r.post(verifyPath, "", `"ok":false`, "hash-mismatch", `"seq":1`)
	r.stop()
	if _, err := New(r.config); err == nil {
		t.Error("started on an edited log")
	}
}

func FuzzRequests(f *testing.F) {
	r := newTestServer(f)
	routes := r.server.endpoints()
	for i := range routes {
		f.Add(uint8(i), `{"action":"buzz.ping","detail":{"a":1},"fromSeq":1,"tag":["auth"],"store":[`+
			r.vector("oracle/signed-grant/ok.json")+`]}`)
		f.Add(uint8(i), r.vector("oracle/grant/ok.json"))
	}
	f.Fuzz(func(t *testing.T, route uint8, body string) {
		e, w := routes[int(route)%len(routes)], httptest.NewRecorder()
		r.server.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), e.Method, "http://localhost"+e.Path, strings.NewReader(body)))
		reply, _ := io.ReadAll(w.Body)
		if doc, err := canon.Parse(reply); err != nil || doc.Get("error").Is("internal-error") {
			t.Errorf("%s: %s, %v", e.Path, reply, err)
		}
	})
}
