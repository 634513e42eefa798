package witness_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	formats "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/must"
)

// A fakeWitness is a witness that cosigns anything, until it is told to do something else.
type fakeWitness struct {
	url, key string
	instead  atomic.Pointer[http.HandlerFunc]
}

func (s *fakeWitness) do(h http.HandlerFunc) { s.instead.Store(&h) }

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func (m machine) addFakeWitness(name string) *fakeWitness {
	private, public, err := note.GenerateKey(rand.Reader, name)
	must.Do(m.T, err)
	signer, err := formats.NewSignerForCosignatureV1(private)
	must.Do(m.T, err)
	s := &fakeWitness{key: public}
	s.do(nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if h := *s.instead.Load(); h != nil {
			h(w, r)
			return
		}
		cosigned, _ := note.Sign(&note.Note{Text: strings.Split(string(body), "\n\n")[1] + "\n"}, signer)
		_, line, _ := bytes.Cut(cosigned, []byte("\n\n"))
		_, _ = w.Write(line)
	}))
	m.T.Cleanup(server.Close)
	s.url = server.URL
	m.publish(0, name, "add", "--witness", s.key, s.url)
	return s
}

func (m machine) fileOf(s *fakeWitness) string {
	w, err := cosign.ParseWitness(s.key)
	must.Do(m.T, err)
	return m.log(w.File())
}

func TestAQuorumReachesAsFarAsItsSlowestMember(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	a, b, c := m.addFakeWitness("a.test"), m.addFakeWitness("b.test"), m.addFakeWitness("c.test")
	quorum := func(n string) []string {
		return []string{"--witness", a.key, "--witness", b.key, "--witness", c.key, "--quorum", n}
	}
	m.decide(1)
	m.publish(0, "c.test")
	c.do(answer(500, "down"))
	m.decide(1)
	m.publish(2, "b.test signed")
	b.do(answer(500, "down"))
	m.decide(1)
	m.publish(2, "a.test signed")
	m.verify(0, "4 of 4", quorum("1")...)
	m.verify(3, "first 3 of 4", quorum("2")...)
	m.verify(3, "first 2 of 4", "--witness", a.key, "--witness", b.key, "--witness", c.key)
	m.verify(2, "--quorum is zero", quorum("0")...)
	m.verify(2, "impossible", quorum("4")...)
	m.verify(2, "same key", "--witness", a.key, "--witness", a.key)
	m.verify(2, "NAME+ID+BASE64", "--witness", "a.test")

	// One witness's word does not count as another's, and an edited one counts as nobody's.
	kept, err := os.ReadFile(m.fileOf(a))
	must.Do(t, err)
	must.Do(t, os.WriteFile(m.fileOf(b), kept, 0o600))
	m.verify(1, "2 of the 3", quorum("3")...)
	must.Do(t, os.WriteFile(m.fileOf(a), bytes.Replace(kept, []byte("\n4\n"), []byte("\n3\n"), 1), 0o600))
	m.verify(1, "1 of the 2", quorum("2")...)
	must.Do(t, os.WriteFile(m.fileOf(a), []byte("\ufeff"+strings.ReplaceAll(string(kept), "\n", "\r\n")+"\r\n"), 0o600))
	m.verify(0, "4 of 4", quorum("1")...)

	// A refusal is unsigned, so against a quorum it raises only doubt, and it ends when the witness cosigns.
	c.do(answer(409, "99\n"))
	m.publish(1, "rolled back")
	m.verify(3, "c.test refused", quorum("1")...)
	b.do(nil)
	c.do(nil)
	m.publish(0, "b.test signed")
	m.verify(0, "4 of 4", quorum("3")...)

	other := newMachine(t)
	copyFile(t, m.fileOf(a), other.log())
	other.verify(1, "signed for the log", "--witness", a.key)
	m.chit(1, "no cosignature", "verify", m.only("*.jsonl"), "--witness", a.key)
}

func TestAnOldCosignatureLeavesARollbackInDoubt(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	s := m.addFakeWitness("a.test")
	m.publish(0, "a.test")
	after := func(hours time.Duration, more ...string) []string {
		return append(more, "--witness", s.key, "--at", time.Now().Add(hours*time.Hour).Format(time.RFC3339))
	}
	m.verify(0, "did not go on after", after(23)...)
	m.verify(3, "cosignature_old", after(25, "--json")...)
	m.verify(3, "3 days ago", after(73)...)
	m.verify(0, "(3 days ago)", after(73, "--witness-age", "100h")...)
	m.verify(1, "last cosigned at", after(73, "--witness-age", "70h")...)
}

func TestBadAnswersLoseNothing(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	s := m.addFakeWitness("a.test")
	m.publish(0, "a.test")
	kept, err := os.ReadFile(m.fileOf(s))
	must.Do(t, err)
	m.decide(1)
	stale := string(kept[bytes.LastIndex(kept, []byte("—")):])
	for mention, h := range map[string]http.HandlerFunc{
		"invalid signature":   answer(200, stale),
		"no signature":        answer(200, ""),
		"longer than":         answer(200, strings.Repeat("x", 1<<20)),
		"409: -1":             answer(409, "-1\n"),
		"kept naming":         answer(409, "1\n"),
		`500: \x1b[2Jcleared`: answer(500, "\x1b[2Jcleared"),
		"503":                 answer(503, ""),
		"307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
	} {
		s.do(h)
		m.publish(2, mention)
	}
	if now, err := os.ReadFile(m.fileOf(s)); err != nil || !bytes.Equal(now, kept) {
		t.Errorf("the cosignature was replaced by %q (%v)", now, err)
	}
	m.verify(3, "first 1 of 2", "--witness", s.key)
}

func TestTargets(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.publish(2, "nowhere to publish")
	s := m.addFakeWitness("a.test")
	m.publish(2, "either", "add", s.url)
	m.publish(2, "starts with https://", "add", "--witness", s.key, "127.0.0.1:1")
	m.publish(2, "no user", "add", "--witness", s.key, "http://me:pw@127.0.0.1:1")
	m.publish(2, "NAME+ID+BASE64", "add", "--fleet", "nonsense", s.url)
	m.publish(0, "", "add", "--witness", s.key, s.url+"/moved")
	if list := m.publish(0, s.url+"/moved", "list", "--json"); strings.Contains(list, "\n") {
		t.Errorf("one key is listed twice: %s", list)
	}
	m.publish(2, "no target", "remove", "b.test")
	m.publish(0, "", "remove", "a.test")
	m.publish(2, "nowhere to publish")
	machine{chittest.At(t, t.TempDir())}.publish(2, "chit init", "key")
}

func TestAStalledWitnessDelaysNoDecision(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	s := m.addFakeWitness("a.test")
	asked, release := make(chan context.Context, 1), make(chan struct{})
	s.do(func(w http.ResponseWriter, r *http.Request) {
		s.do(nil)
		asked <- r.Context()
		select {
		case <-release:
		case <-t.Context().Done():
		}
		w.WriteHeader(http.StatusInternalServerError)
	})
	token := filepath.Join(t.TempDir(), "token")
	m.chit(0, "", "daemon", "token", "bot", "-o", token)
	daemon := chittest.Command(t, "--home", m.Dir, "daemon", "--json", "--listen", "127.0.0.1:0", "--publish-every", "1s")
	stdout, err := daemon.StdoutPipe()
	must.Do(t, err)
	must.Do(t, daemon.Start())
	t.Cleanup(func() { _ = daemon.Wait() })
	var ready struct {
		Listen string `json:"listen"`
	}
	must.Do(t, json.UnmarshalDecode(jsontext.NewDecoder(stdout), &ready))

	var request context.Context
	select {
	case request = <-asked:
	case <-time.After(time.Minute):
		t.Fatal("the daemon did not publish")
	}
	if out := chittest.Run(t, `{"tool":"unlisted"}`, "gate", "--daemon", ready.Listen, "--token-file", token); !strings.Contains(out.Stdout,
		`"index":1`) {
		t.Fatal(out)
	}
	if request.Err() != nil {
		t.Fatal("the decision came only after the publisher gave up")
	}
	close(release)
	must.Eventually(t, "the timer did not try again", func() error {
		_, err := os.Stat(m.fileOf(s))
		return err
	})
	m.verify(0, "quorum of 1", "--witness", s.key)
}

func TestAnotherRootAtTheSameSizeIsAConflictInEveryVersion(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	s := m.addFakeWitness("a.test")
	m.publish(0, "a.test")
	for _, h := range []http.HandlerFunc{answer(409, ""), answer(409, "root mismatch\n"), answer(409, "1\n"), answer(422, "")} {
		s.do(h)
		m.publish(1, "has forked")
	}
	m.decide(1)
	s.do(answer(409, ""))
	m.publish(2, "409")
}

func TestALogThatWasCutBackIsOfferedToNoWitness(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	w := m.addFakeWitness("witness.example")
	w.do(func(http.ResponseWriter, *http.Request) { t.Error("the witness was asked") })
	older := m.backup()
	m.decide(2)
	copyFile(t, older.only("entries-*"), m.log())
	copyFile(t, older.log("checkpoint"), m.log())
	m.publish(1, "cut short")
	m.publish(0, "witness.example", "list")
}
