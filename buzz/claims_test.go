package buzz_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/btcsuite/btcd/btcec/v2"
	"github.com/btcsuite/btcd/btcec/v2/schnorr"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/oracle"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/vectors"
)

var at = time.Date(2026, 9, 1, 12, 0, 0, 0, time.UTC)

// An account can sign as a wallet and as a Nostr key.
type account struct{ *btcec.PrivateKey }

func newAccount(name string) account {
	seed := sha256.Sum256([]byte(name))
	key, _ := btcec.PrivKeyFromBytes(seed[:])
	return account{key}
}

var owner, agent, stranger = newAccount("owner"), newAccount("agent"), newAccount("stranger")

func (p account) address() string { return crypto.PubkeyToAddress(p.ToECDSA().PublicKey).Hex() }
func (p account) nostr() string   { return hex.EncodeToString(schnorr.SerializePubKey(p.PubKey())) }

func (p account) wallet(message string) string {
	key, _ := crypto.ToECDSA(p.Serialize())
	signature, _ := crypto.Sign(oracle.WalletHash(message), key)
	return fmt.Sprintf("0x%x", signature)
}

func (p account) schnorr(text string) string {
	hash := sha256.Sum256([]byte(text))
	signature, _ := schnorr.Sign(p.PrivateKey, hash[:])
	return hex.EncodeToString(signature.Serialize())
}

func capability(conditions string) []byte {
	return fmt.Appendf(nil, `["auth",%q,%q,%q]`, owner.address(), conditions,
		owner.wallet(oracle.CapabilityPrefix+strings.ToLower(agent.address())+":"+conditions))
}

func attestation(conditions string) string {
	return fmt.Sprintf(`["auth",%q,%q,%q]`, owner.nostr(), conditions, owner.schnorr("nostr:agent-auth:"+agent.nostr()+":"+conditions))
}

// event signs content as it is spelt in signed, and carries it as spelt in carried.
func event(tags, signed, carried string) []byte {
	text := fmt.Sprintf(`[0,%q,100,9,[%s],"%s"]`, agent.nostr(), tags, signed)
	return fmt.Appendf(nil, `{"id":"%x","pubkey":%q,"created_at":100,"kind":9,"tags":[%s],"content":"%s","sig":%q}`,
		sha256.Sum256([]byte(text)), agent.nostr(), tags, carried, agent.schnorr(text))
}

func oracleLog(t testing.TB, entries ...oracle.LogEntry) (text []byte, head string) {
	var log bytes.Buffer
	last := map[string]*oracle.LogEntry{}
	for _, e := range entries {
		if err := e.Follow(last[e.Stream], at); err != nil {
			t.Fatal(err)
		}
		if err := printable.JSON(&log, e); err != nil {
			t.Fatal(err)
		}
		last[e.Stream], head = &e, e.Hash
	}
	return log.Bytes(), head
}

// buzzRow is the first row of a chain, with its detail as hashed and as exported.
func buzzRow(hashed, exported string) (text []byte, head string) {
	head = fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Repeat("\x11", 16)+"\x00\x00\x00\x00\x00\x00\x00\x01"+
		"2026-09-01T12:00:00.120+00:00auth_success\x00\x00"+hashed+strings.Repeat("\x00", 32))))
	return fmt.Appendf(nil, `{"community_id":"11111111-1111-1111-1111-111111111111","seq":1,"hash":"\\x%s","prev_hash":null,`+
		`"action":"auth_success","detail":%s,"created_at":"2026-09-01 14:00:00.12+02"}`, head, exported), head
}

type sample struct {
	text    []byte
	options chit.Options
	signer  string
}

// samples holds one verified artifact of each kind that can be.
func samples(t testing.TB) map[string]sample {
	log, logHead := oracleLog(t, oracle.LogEntry{Stream: "s", Action: "a"}, oracle.LogEntry{
		Stream: "s", Action: "b", Actor: new("x"), Detail: canon.Value(`{"n":1}`),
	})
	row, rowHead := buzzRow(`{"a":1}`, `{"a": 1}`)
	grant := vectors.Read(t, vectors.Own("oracle/signed-grant/ok.json"))
	return map[string]sample{
		"capability": {capability(fmt.Sprint("chain=1&action=a&expires<", at.Unix()+60)), chit.Options{
			At: at, Agent: agent.address(), Owners: []string{owner.address()},
		}, owner.address()},
		"signed-grant": {grant, chit.Options{At: at}, "0x32cb1577667641954b2a11bd0b3a2ccd1f510811"},
		"owner-attestation": {
			[]byte(attestation("kind=9")), chit.Options{Agent: agent.nostr(), Owners: []string{owner.nostr()}}, owner.nostr(),
		},
		"nostr-event":      {event(attestation("kind=9"), "hi", "hi"), chit.Options{}, agent.nostr()},
		"attested-event":   {event(attestation("created_at<101"), "hi", "hi"), chit.Options{Expect: "attested-event"}, agent.nostr()},
		"audit-log":        {log, chit.Options{Head: logHead}, ""},
		"buzz-audit-chain": {row, chit.Options{Head: rowHead}, ""},
	}
}

func TestNoDemandOnTheSignerGoesUnchecked(t *testing.T) {
	identity := vectors.Read(t, vectors.Own("motebit/identity/basic.md"))
	for kind, s := range samples(t) {
		t.Run(kind, func(t *testing.T) {
			with := func(change func(*chit.Options)) chit.Result {
				o := s.options
				change(&o)
				return verify(s.text, o)
			}
			if r := with(func(o *chit.Options) { o.Signer = s.signer }); r.Status != chit.Verified || r.Type != kind {
				t.Fatalf("%s: %v", r.Type, r.Err())
			}
			want(t, with(func(o *chit.Options) { o.Keys = []string{stranger.nostr()} }), "invalid untrusted_key")
			want(t, with(func(o *chit.Options) { o.Signer = stranger.address() }), "invalid wrong_signer")
			want(t, with(func(o *chit.Options) { o.Identities = [][]byte{identity} }), "invalid wrong_identity")
			if s.signer != "" {
				want(t, with(func(o *chit.Options) {
					o.Owners = []string{stranger.address(), stranger.nostr()}
				}), "invalid owner_not_trusted")
				if r := with(func(o *chit.Options) { o.Agent = stranger.address() }); r.Valid {
					t.Error("valid for another agent")
				}
			}
		})
	}
	want(t, verify(event("", "hi", "hi"), chit.Options{Owners: []string{owner.nostr()}}), "invalid not_attested")
	want(t, verify(event("", "hi", "hi"), chit.Options{Keys: []string{agent.nostr()}}), "verified")
}

// A change that still verifies must be another spelling of the same thing.
func TestNoChangedByteVerifies(t *testing.T) {
	for kind, s := range samples(t) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 150 {
			changed, i := bytes.Clone(s.text), random.IntN(len(s.text))
			changed[i] = "0123456789abcdef"[random.IntN(16)]
			if !bytes.EqualFold(changed, s.text) && verify(changed, s.options).Status == chit.Verified {
				t.Errorf("%s verified with byte %d changed: %s", kind, i, changed)
			}
		}
	}
}

func TestTheTwoAuthArraysAreNotInterchangeable(t *testing.T) {
	want(t, verify(event(string(capability("")), "", ""), chit.Options{Expect: "attested-event"}), "invalid not_attested")
	want(t, verify([]byte(attestation("")), chit.Options{Expect: "capability", Agent: agent.address()}), "invalid type_mismatch")
	want(t, verify(capability(""), chit.Options{Expect: "owner-attestation", Agent: agent.nostr()}), "invalid type_mismatch")
	want(t, verify([]byte(attestation("")), chit.Options{Agent: agent.nostr(), Chain: 1}), "invalid type_mismatch")
	want(t, verify([]byte(attestation("chain=1")), chit.Options{Agent: agent.nostr()}), "invalid not_attested")
	want(t, verify(capability("kind=9"), chit.Options{Agent: agent.address()}), "invalid bad_conditions")
}

func TestEveryTimeLimitOfACapabilityHolds(t *testing.T) {
	now, o := at.Unix(), chit.Options{At: at, Agent: agent.address(), Owners: []string{owner.address()}}
	for conditions, expected := range map[string]string{
		fmt.Sprintf("expires<%d", now+86400):                           "verified",
		fmt.Sprintf("expires<%d", now+86401):                           "unproven unbounded",
		fmt.Sprintf("expires<%d&expires<%d", now, now+9):               "invalid expired",
		fmt.Sprintf("notbefore>%d&notbefore>0&expires<%d", now, now+9): "invalid not_yet_valid",
		"expires<0": "invalid expired",
	} {
		want(t, verify(capability(conditions), o), expected)
	}
}

func TestSignedGrantCoversOnlyWhatItNames(t *testing.T) {
	text := samples(t)["signed-grant"].text
	want(t, verify(text, chit.Options{At: at, Chain: 8453, Action: "swap:uniswap-v3"}), "verified")
	want(t, verify(text, chit.Options{At: at, Chain: 1}), "invalid chain_not_authorized")
	want(t, verify(text, chit.Options{At: at, Action: "swap:uniswap"}), "invalid action_not_authorized")
	want(t, verify(text, chit.Options{At: at.Add(-24 * time.Hour)}), "invalid ttl_exceeded")
	want(t, verify(bytes.Replace(text, []byte("{"), []byte(`{"revokedAt":1,`), 1), chit.Options{At: at}), "invalid revoked")
}

func TestEventMayBeSignedWithRawOrEscapedControls(t *testing.T) {
	want(t, verify(event("", "a\x01\\n", `a\u0001\n`), chit.Options{}), "verified")
	want(t, verify(event("", `a\u0001`, `a\u0001`), chit.Options{}), "verified")
	want(t, verify(event("", "\\\x01", `\\u0001`), chit.Options{}), "invalid id_mismatch")
}

func TestEveryStreamIsChecked(t *testing.T) {
	log, head := oracleLog(t, oracle.LogEntry{Stream: "a", Action: "one"}, oracle.LogEntry{Stream: "b", Action: "two"},
		oracle.LogEntry{Stream: "b", Action: "three"})
	edited := bytes.Replace(log, []byte("one"), []byte("eno"), 1)
	lines := bytes.SplitAfter(log, []byte("\n"))
	second, _ := canon.Parse(lines[1])
	want(t, verify(log, chit.Options{Head: head}), "unproven head_unpinned")
	want(t, verify(log, chit.Options{Head: head, Stream: "b"}), "verified")
	want(t, verify(log, chit.Options{Head: head, Stream: "a"}), "invalid head_mismatch")
	want(t, verify(log, chit.Options{Head: second.Text("hash"), Stream: "b"}), "invalid head_mismatch")
	want(t, verify(bytes.Join(lines[:2], nil), chit.Options{Head: head, Stream: "b"}), "invalid head_mismatch")
	want(t, verify(edited, chit.Options{Head: head}), "invalid hash_mismatch")
	want(t, verify(edited, chit.Options{Head: head, Stream: "b"}), "verified")
	want(t, verify(append([]byte("{oops}\n"), log...), chit.Options{Head: head, Stream: "b"}), "invalid entry_unreadable")

	many := make([]oracle.LogEntry, 10_001)
	for i := range many {
		many[i].Stream = fmt.Sprint(i)
	}
	log, head = oracleLog(t, many...)
	want(t, verify(log, chit.Options{}), "invalid too_large")
	want(t, verify(log, chit.Options{Stream: "10000", Head: head}), "verified")
}

func TestEntriesThatShareAHashAreNeverVerified(t *testing.T) {
	for _, twins := range [][2]oracle.LogEntry{
		{{ObjectID: new("order-1"), Detail: canon.Value("250")}, {ObjectID: new("order-12"), Detail: canon.Value("50")}},
		{{ObjectID: new("x"), Detail: canon.Value(`"a\"b"`)}, {ObjectID: new(`x"a\`), Detail: canon.Value(`"b"`)}},
		{{Actor: new("a\x01b"), ObjectID: new("c")}, {Actor: new("a"), ObjectID: new("b\x01c")}},
		{{Action: "x12026-09-01T12:00:00.000Zy"}, {Stream: "12026-09-01T12:00:00.000Zx", Action: "y"}},
	} {
		var heads [2]string
		for i, e := range twins {
			e.Stream = "s" + e.Stream
			var log []byte
			log, heads[i] = oracleLog(t, e)
			want(t, verify(log, chit.Options{Head: heads[i]}), "unproven fields_ambiguous")
		}
		if heads[0] != heads[1] {
			t.Errorf("%+v are not twins", twins)
		}
	}
}

func TestTimesThatRunBackwardsAreReported(t *testing.T) {
	log, head := oracleLog(t, oracle.LogEntry{Stream: "s"})
	earlier := oracle.LogEntry{Stream: "s"}
	if err := earlier.Follow(&oracle.LogEntry{Seq: 1, Hash: head}, at.Add(-time.Millisecond)); err != nil {
		t.Fatal(err)
	}
	line, _ := canon.Marshal(earlier)
	want(t, verify(append(log, line.Value()...), chit.Options{Head: earlier.Hash}), "unproven time_backwards")
}

func TestBuzzChainKeepsNumbersAsWritten(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a":1.0,"b":9007199254740993}`, `{"b": 9007199254740993, "a": 1.00}`, "verified"},
		{`{"b":9007199254740992}`, `{"b":9007199254740993}`, "invalid hash_mismatch"},
		{`{"a":1}`, `{"a":1.0}`, "invalid hash_mismatch"},
	} {
		row, head := buzzRow(c[0], c[1])
		want(t, verify(row, chit.Options{Head: head}), c[2])
	}
}

func TestActionReceiptWithASecretIsRefused(t *testing.T) {
	body := `{"allowlistHits":[],"decodedAction":{},"intent":{"password":"correct horse"},` +
		`"policyChecks":[],"prepareHash":"","receiptVersion":1,"route":{}}`
	want(t, verify(fmt.Appendf(nil, `{"receiptId":"%x",%s`, sha256.Sum256([]byte(body)), body[1:]), chit.Options{}), "invalid holds_secret")
}

func TestAnActionReceiptThatOracleWouldWriteIsNotInvalid(t *testing.T) {
	body := `{"allowlistHits":[],"decodedAction":{},"intent":{"text":"curl -u ann:` + `Zq8tW2mXv9 https://example.com"},` +
		`"policyChecks":[],"prepareHash":"","receiptVersion":1,"route":{}}`
	text := fmt.Appendf(nil, `{"receiptId":"%x",%s`, sha256.Sum256([]byte(body)), body[1:])
	want(t, verify(text, chit.Options{}), "unproven holds_secret")
}

func TestUnknownHashVersionIsNotCalledTampering(t *testing.T) {
	row, _ := buzzRow("null", `null,"hash_version":3`)
	want(t, verify(row, chit.Options{}), "invalid unrecognised")
}

func FuzzKinds(f *testing.F) {
	all := samples(f)
	for kind, s := range all {
		f.Add(kind, s.text)
	}
	f.Add("", vectors.Read(f, vectors.Own("oracle/action-receipt/ok-integer-keys.json")))
	f.Fuzz(func(t *testing.T, kind string, text []byte) {
		s := all[kind]
		if r := verify(text, s.options); r.Status == chit.Verified && r.Type == kind && !strings.EqualFold(r.Signer, s.signer) {
			t.Errorf("verified as signed by %q", r.Signer)
		}
	})
}

func TestOraclesTypesHavePrefixedNamesToo(t *testing.T) {
	log, head := oracleLog(t, oracle.LogEntry{Stream: "s", Action: "a"})
	for _, name := range []string{"audit-log", "oracle-audit-log", "Oracle-Audit-Log"} {
		want(t, verify(log, chit.Options{Expect: name, Head: head}), "verified")
	}
	want(t, verify(log, chit.Options{Expect: "oracle-grant"}), outcome(verify(log, chit.Options{Expect: "grant"})))
	if _, err := chit.NewVerifier(chit.Options{Expect: "oracle-receipt"}); err == nil {
		t.Error("a type that is not Oracle's took the prefix")
	}
}
