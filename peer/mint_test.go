package peer_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/chit/chit/internal/chittest"
)

// These write each format from its description, so that the tests need nobody else's data.

const when = "2026-05-01T12:00:00Z"

var (
	signer    = chittest.NamedKey("peer")
	successor = chittest.NamedKey("successor")
	stranger  = chittest.NamedKey("stranger")
)

func canonical(text string) []byte { return chittest.ParseJSON([]byte(text)).Value() }

func sign(key chittest.Key, message []byte) []byte { return ed25519.Sign(key.PrivateKey, message) }

func hashOf(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

func multibase(data []byte) string { return "u" + base64.RawURLEncoding.EncodeToString(data) }

// A log is lines, with what the next must link to.
type log struct {
	lines []string
	last  string
	// receipt and receipts are for the chain inside a flight recorder.
	receipt  string
	receipts int
}

func (l *log) text() []byte { return []byte(strings.Join(l.lines, "\n") + "\n") }

// agent adds an Agent Receipt. Chain and subject are more members of those objects, each after a comma.
func (l *log) agent(key chittest.Key, id, chain, subject string) *log {
	previous := "null"
	if l.last != "" {
		previous = `"sha256:` + l.last + `"`
	}
	body := canonical(fmt.Sprintf(`{"id":"urn:receipt:%[1]d","type":["VerifiableCredential","AgentReceipt"],"version":"0.5.0",
		"issuer":{"id":"did:agent:a"},"issuanceDate":%[2]q,"credentialSubject":{"principal":{"id":"did:user:u"},
		"action":{"id":"act_%[1]d","type":"filesystem.file.read","risk_level":"low","timestamp":%[2]q},"outcome":{"status":"success"},
		"chain":{"chain_id":%[3]q,"sequence":%[1]d,"previous_receipt_hash":%[4]s%[5]s}%[6]s}}`,
		len(l.lines)+1, when, id, previous, chain, subject))
	proof := fmt.Sprintf(`{"type":"Ed25519Signature2020","proofValue":%q}`, multibase(sign(key, body)))
	l.lines, l.last = append(l.lines, string(chittest.WithMember(body, "proof", proof))), hashOf(body)
	return l
}

const terminal = `,"terminal":true`

func rotation(from, to chittest.Key) string {
	old, next := from.PublicKey(), to.PublicKey()
	return fmt.Sprintf(`,"keyRotation":{"event_type":"key_rotated","signed_with":"old","old_algorithm":"ed25519","new_algorithm":"ed25519",
		"new_public_key":%q,"old_key_fingerprint":"sha256:%s","new_key_fingerprint":"sha256:%s"}`,
		multibase(next[:]), hashOf(old[:]), hashOf(next[:]))
}

// acta adds an ACTA receipt, whose link has the given prefix.
func (l *log) acta(key chittest.Key, prefix string) *log {
	link := ""
	if l.last != "" {
		link = fmt.Sprintf(`,"previousReceiptHash":"%s%s"`, prefix, l.last)
	}
	payload := canonical(fmt.Sprintf(`{"type":"protectmcp:decision","tool_name":"tool%d","decision":"deny","issuer_id":"gateway",
		"issued_at":%q%s}`, len(l.lines), when, link))
	return l.whole(fmt.Sprintf(`{"payload":%s,"signature":{"alg":"EdDSA","kid":"gateway","sig":"%x"}}`, payload, sign(key, payload)))
}

func (l *log) whole(line string) *log {
	l.lines, l.last = append(l.lines, line), hashOf(canonical(line))
	return l
}

func pipelockReceipt(key chittest.Key, previous string, seq int, more string) string {
	return pipelockReceiptAt(key, when, previous, seq, more)
}

func pipelockReceiptAt(key chittest.Key, date, previous string, seq int, more string) string {
	record := fmt.Sprintf(`{"version":1,"action_id":"a%d","action_type":"read","timestamp":%q,"target":"https://example.com/?a\u0026b",`+
		`"verdict":"allow","transport":"fetch","chain_prev_hash":%q,"chain_seq":%[1]d%[4]s}`, seq, date, previous, more)
	digest := sha256.Sum256([]byte(record))
	return fmt.Sprintf(`{"version":1,"action_record":%s,"signature":"ed25519:%x","signer_key":"%s"}`,
		record, sign(key, digest[:]), key.PublicKey())
}

func pipelockEvidence(key chittest.Key) string {
	const form = `{"record_type":"evidence_receipt_v2","receipt_version":2,"payload_kind":"proxy_decision","event_id":"e1","timestamp":%q,` +
		`"payload":{"verdict":"block"},"signature":{"signer_key_id":%q,"key_purpose":%q,"algorithm":%q,"signature":%q}}`
	s := sign(key, canonical(fmt.Sprintf(form, when, "", "", "", "")))
	return fmt.Sprintf(form, when, "k1", "receipt-signing", "ed25519", fmt.Sprintf("ed25519:%x", s))
}

const closes = `,"session_control":{"kind":"session_close"}`

func orGenesis(link string) string {
	if link == "" {
		return "genesis"
	}
	return link
}

// record adds a line to a flight recorder.
func (l *log) record(kind, detail string) *log {
	seq, previous := fmt.Sprint(len(l.lines)), orGenesis(l.last)
	l.last = hashOf([]byte(strings.Join([]string{"1", seq, when, "s", "", kind, "", "", detail, "", previous}, "\x00")))
	l.lines = append(l.lines, fmt.Sprintf(`{"v":1,"seq":%s,"ts":%q,"session_id":"s","type":%q,"detail":%s,"prev_hash":%q,"hash":%q}`,
		seq, when, kind, detail, previous, l.last))
	return l
}

func (l *log) action(key chittest.Key, more string) *log {
	receipt := pipelockReceipt(key, orGenesis(l.receipt), l.receipts, more)
	l.receipt = hashOf([]byte(receipt))
	l.receipts++
	return l.record("action_receipt", receipt)
}

func (l *log) checkpoint(key chittest.Key) *log {
	return l.record("checkpoint", fmt.Sprintf(`{"signature":"%x"}`, sign(key, []byte(l.last))))
}

// samples are an honest artifact of each type, as the files in spec/vectors/peers have them.
func samples() map[string][]byte {
	return map[string][]byte{
		"agent-receipt":       new(log).agent(signer, "c", "", "").text(),
		"agent-receipt-chain": new(log).agent(signer, "c", "", "").agent(signer, "c", "", "").agent(signer, "c", terminal, "").text(),
		"pipelock-receipt":    []byte(pipelockReceipt(signer, "genesis", 0, "") + "\n"),
		"pipelock-evidence":   []byte(pipelockEvidence(signer) + "\n"),
		"pipelock-recorder": new(log).action(signer, "").record("evidence_receipt", pipelockEvidence(signer)).
			action(signer, "").action(signer, closes).checkpoint(signer).text(),
		"acta-receipt": new(log).acta(signer, "").text(),
		"acta-chain":   new(log).acta(signer, "").acta(signer, "").acta(signer, "sha256:").text(),
	}
}
