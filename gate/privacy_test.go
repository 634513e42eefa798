package gate_test

import (
	"bytes"
	"crypto"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/test/kit"
)

const privacyPolicy = `max_risk_auto: R1_DRAFT
require_approval_above: R1_DRAFT
deny_above: R4_MONEY
retention_days: {none: 100, medical: 10}
senders: {bot: owner, visitor: guest}
tools:
  search: {risk: R0_READ}
  write: {risk: R2_WRITE}
  chart: {risk: R0_READ, sensitivity: medical}
  vault: {risk: R0_READ, sensitivity: secret}
  model: {risk: R0_READ, leaves_machine: true}
  fetch: {risk: R0_READ, hosts: {arg: url, allow: [example.com]}}
  note: {risk: R1_DRAFT, memory: true}
`

// A house is a home under that policy.
type house struct {
	*testing.T
	dir, pass string
}

func newHouse(t *testing.T) *house {
	t.Parallel()
	h := &house{T: t}
	h.dir, h.pass = kit.NewHome(t)
	h.check(os.WriteFile(filepath.Join(h.dir, homedir.DraftFile), []byte(privacyPolicy), 0o600))
	h.chit(0, "", "policy", "seal")
	return h
}

func (h *house) check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *house) chit(status int, stdin string, args ...string) string {
	h.Helper()
	out := kit.Run(h, stdin, append(args, "--home", h.dir, "--passphrase-file", h.pass)...)
	if out.Status != status {
		h.Fatalf("chit %s: want exit %d, got %s", strings.Join(args, " "), status, out)
	}
	return out.Stdout
}

func request(session, tool, args string) string {
	return fmt.Sprintf(`{"session":%q,"tool":%q,"args":%s}`+"\n", session, tool, args)
}

// expect makes one request and requires the reason for its answer.
func (h *house) expect(reason, line string, flags ...string) string {
	h.Helper()
	out := kit.Run(h, line, append([]string{"gate", "--home", h.dir}, flags...)...)
	if !strings.Contains(out.Stdout, `"reason":"`+reason+`"`) {
		h.Fatalf("%swant %s, got %s", line, reason, out)
	}
	return out.Stdout
}

func (h *house) keys() []age.Identity {
	passphrase, err := custody.ReadText(h.pass)
	h.check(err)
	vault, err := custody.OpenVault(homedir.Dir(h.dir), passphrase)
	h.check(err)
	return vault.Identities()
}

// open runs a gate whose clock is ahead by some days.
func (h *house) open(days int) *gate.Gate {
	g, err := gate.OpenWith(h.Context(), h.dir, gate.Options{
		Key: func(public identity.Key) (crypto.Signer, error) { return custody.LoadAgent(homedir.Dir(h.dir), public) },
		Now: func() time.Time { return time.Now().AddDate(0, 0, days) },
	})
	h.check(err)
	h.Cleanup(func() { _ = g.Close() })
	return g
}

// readable is all that someone with the owner's keys can get from the home's
// files: their bytes, and every age message in them, whether bare or as base64.
func (h *house) readable() string {
	var all bytes.Buffer
	keys := h.keys()
	h.check(filepath.WalkDir(h.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		all.Write(text)
		messages := [][]byte{text[max(0, bytes.Index(text, []byte("age-encryption.org"))):]}
		for word := range bytes.FieldsSeq(text) {
			decoded, _ := base64.StdEncoding.AppendDecode(nil, bytes.TrimSuffix(word, []byte(".")))
			messages = append(messages, decoded)
		}
		for _, message := range messages {
			if bytes.HasPrefix(message, []byte("age-encryption.org")) {
				opened, _ := payload.Open(message, keys)
				for _, p := range opened {
					fmt.Fprintln(&all, *p)
				}
			}
		}
		return err
	}))
	return all.String()
}

func (h *house) holds(want bool, texts ...string) {
	h.Helper()
	readable := h.readable()
	for _, text := range texts {
		if strings.Contains(readable, text) != want {
			h.Errorf("%q in the home: got %t, want %t", text, !want, want)
		}
	}
}

// madeUpKey is put together here so that no scanner finds it in the source.
func madeUpKey() string { return "sk-" + "proj-" + strings.Repeat("Zq7x", 8) }
