package gate_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/payload"
)

const privacyPolicy = chittest.Thresholds + `retention_days: {none: 100, medical: 10}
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

func newPrivacyHome(t *testing.T) *chittest.Home {
	t.Parallel()
	return chittest.Init(t, privacyPolicy)
}

func request(session, tool, args string) string {
	return fmt.Sprintf(`{"session":%q,"tool":%q,"args":%s}`+"\n", session, tool, args)
}

// expectReason makes one request and requires the reason for its answer.
func expectReason(h *chittest.Home, reason, line string, flags ...string) string {
	h.T.Helper()
	out := chittest.Run(h.T, line, append([]string{"gate", "--home", h.Dir}, flags...)...)
	if !strings.Contains(out.Stdout, `"reason":"`+reason+`"`) {
		h.T.Fatalf("%swant %s, got %s", line, reason, out)
	}
	return out.Stdout
}

// readable is all that someone with the owner's keys can get from the home's
// files: their bytes, and every age message in them, whether bare or as base64.
func readable(h *chittest.Home) string {
	var all bytes.Buffer
	keys := h.PayloadKeys()
	must.Do(h.T, filepath.WalkDir(h.Dir, func(path string, entry fs.DirEntry, err error) error {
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

// expectReadable requires each text to be readable in the home, or none to be.
func expectReadable(h *chittest.Home, want bool, texts ...string) {
	h.T.Helper()
	readable := readable(h)
	for _, text := range texts {
		if strings.Contains(readable, text) != want {
			h.T.Errorf("%q in the home: got %t, want %t", text, !want, want)
		}
	}
}

// madeUpKey is put together here so that no scanner finds it in the source.
func madeUpKey() string { return "sk-" + "proj-" + strings.Repeat("Zq7x", 8) }
