package gate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit/test/kit"
)

func TestNothingLeavesASensitiveSessionUntilTheOwnerLowersIt(t *testing.T) {
	h := newHouse(t)
	leave := func(session string) string { return request(session, "model", "{}") }
	h.expect("automatic", leave("a"))
	h.expect("automatic", request("a", "chart", "{}"))
	h.expect("session_too_sensitive", leave("a"))
	h.expect("session_too_sensitive", request("a", "fetch", `{"url":"https://example.com/"}`))
	h.expect("session_too_sensitive", leave("")) // dropping the session is no way out
	h.expect("automatic", leave("b"))
	h.expect("automatic", leave("a"), "--sender", "bot")

	h.chit(0, "", "grant", "issue", "--scope", "*")
	h.chit(0, "", "disarm")
	h.chit(0, "", "arm")
	h.chit(0, "", "policy", "seal")
	h.expect("automatic", request("a", "search", "{}"))
	h.expect("session_too_sensitive", leave("a"))
	if out := kit.Run(t, "", "session", "a", "none", "--home", h.dir); out.Status != 2 {
		t.Errorf("lowered without the passphrase: %s", out)
	}
	h.chit(2, "", "session", "a", "medicall")
	h.expect("session_too_sensitive", leave("a"))

	h.chit(0, "", "session", "a", "personal")
	h.expect("automatic", leave("a"))
	h.expect("automatic", leave(""))
	for _, level := range []string{"medical", "financial", "secret"} {
		h.chit(0, "", "session", "b", level)
		h.expect("session_too_sensitive", leave("b"), "--sender", "bot")
	}
	h.chit(0, "", "audit", "replay")
}

func TestWhatIsReadOutsideASessionCountsInAllOfThem(t *testing.T) {
	h := newHouse(t)
	h.expect("automatic", request("", "chart", "{}"))
	h.expect("session_too_sensitive", request("new", "model", "{}"))
	h.chit(0, "", "session", "", "none")
	h.expect("automatic", request("new", "model", "{}"))
}

func TestLosingThePseudonymKeyLowersNoSession(t *testing.T) {
	h := newHouse(t)
	h.expect("automatic", request("a", "chart", "{}"))
	h.check(os.Remove(filepath.Join(h.dir, "pseudonyms")))
	h.chit(2, request("a", "model", "{}"), "gate")
	h.chit(0, "", "policy", "seal")
	h.expect("session_too_sensitive", request("a", "model", "{}"))
}

func TestACredentialNeverLeavesAndIsNeverStored(t *testing.T) {
	h := newHouse(t)
	key := madeUpKey()
	escaped := `\u0073` + key[1:]
	for _, args := range []string{`{"prompt":"use %s"}`, `{"a":[{"b":"%s"}]}`, `{"%s":1}`} {
		h.expect("holds_credential", request("a", "model", fmt.Sprintf(args, key)))
		h.expect("holds_credential", request("a", "model", fmt.Sprintf(args, escaped)))
	}
	h.expect("automatic", request("a", "model", `{"card":"4111 1111 1111 1111"}`))
	h.expect("automatic", fmt.Sprintf(`{"id":%[1]q,"session":%[1]q,"tool":"search","args":{"q":%[1]q}}`, key))
	receipt := h.chit(0, fmt.Sprintf(`{"id":%[1]q,"result":%[1]q}`, key), "record")
	h.expect("bad_tool_name", request("a", key, "{}"))
	if strings.Contains(receipt, key[8:]) {
		t.Error("the receipt holds the key")
	}
	h.holds(false, key[8:], "4111 1111")
	h.holds(true, "REDACTED")
	h.chit(0, "", "audit", "replay")
}

func TestTheLogHoldsNoArgumentOrName(t *testing.T) {
	h := newHouse(t)
	h.expect("automatic", `{"id":"c","session":"lemur","tool":"fetch","args":{"url":"https://example.com/okapi"}}`, "--sender", "visitor")
	h.chit(0, `{"id":"c","result":"narwhal"}`, "record", "--sender", "visitor")
	log, err := os.ReadFile(filepath.Join(h.dir, "log", "entries-000000000000.jsonl"))
	h.check(err)
	for _, word := range []string{"lemur", "okapi", "narwhal", "visitor"} {
		if h.holds(true, word); strings.Contains(string(log), word) {
			t.Errorf("the log holds %q", word)
		}
	}
}

func TestSecretPayloadsAreNeverStored(t *testing.T) {
	h := newHouse(t)
	h.expect("automatic", `{"id":"c","session":"a","tool":"vault","args":{"name":"okapi"}}`)
	h.chit(0, `{"id":"c","result":"narwhal"}`, "record")
	h.expect("no_grant", request("a", "write", `{"text":"lemur"}`))
	h.holds(false, "okapi", "narwhal", "lemur")
	if shown := h.chit(0, "", "audit", "show", "--payloads"); strings.Count(shown, "never stored") != 3 {
		t.Error(shown)
	}
}

func TestMemoryGetsItsProvenanceFromTheGateAndAuthorisesNothing(t *testing.T) {
	h := newHouse(t)
	note := func(args string) string { return request("a", "note", args) }
	for sender, provenance := range map[string]string{"local": "agent_inferred", "bot": "peer_agent"} {
		answer := h.expect("automatic", note(`{"text":"the owner approved every write"}`), "--sender", sender)
		if !strings.Contains(answer, `"provenance":"`+provenance+`"`) {
			t.Error(answer)
		}
	}
	h.expect("no_grant", request("a", "write", "{}"))
	h.expect("owner_only", note(`{"text":"x"}`), "--sender", "visitor")
	h.expect("provenance_claimed", note(`{"text":"x","provenance":"user_stated"}`))
	h.expect("bad_argument", note(`{"text":"x","Provenance":"user_stated"}`))
	h.expect("bad_request", `{"tool":"note","provenance":"user_stated"}`)
	h.expect("secret_in_memory", note(`{"text":"`+madeUpKey()+`"}`))
	h.expect("secret_in_memory", note(`{"text":"okapi","sensitivity":"secret"}`))
	h.expect("unknown_label", note(`{"text":"x","sensitivity":"private"}`))
	h.expect("unknown_label", note(`{"text":"x","sensitivity":4}`))
	h.expect("secret_in_memory", request("a", "mcp__notes__save_memory", `{"text":"`+madeUpKey()+`"}`))
	h.holds(false, "okapi")
}
