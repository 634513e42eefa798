package main

import (
	"bufio"
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/chit/chit/internal/canon"
)

func init() { suite("verify-peers", peerChains) }

const peerDate = "2026-05-01T12:00:00Z"

// peerChains compares other tools' chains with as many receipts, of at least as many bytes.
func peerChains(b *Bench) {
	n := b.N(30_000)
	s := newSigner()
	path := b.Path("chain.jsonl")
	write := func(chain func(*bufio.Writer, corpusSigner, int) string) (head string, base Usage) {
		writeFile(path, func(w *bufio.Writer) { head = chain(w, s, n) })
		receipt := append(s.sizedReceipt(int(got(os.Stat(path)).Size())/n), '\n')
		must(os.WriteFile(b.Path("receipts.jsonl"), bytes.Repeat(receipt, n), 0o600))
		return head, b.Time(b.Chit("verify", b.Path("receipts.jsonl")))
	}
	row := func(name string, base Usage, args ...string) {
		b.Report(Row{
			Name: fmt.Sprintf("`chit verify`, %d entries of %s", n, name), Count: n,
			Usage: b.Time(b.Chit(slices.Concat([]string{"verify"}, args, []string{"--key", s.public.String()})...)),
			Base:  base, Against: "receipts", Within: 1.5, MaxMiB: verifyMiB,
		})
	}
	head, base := write(writeAgentChain)
	row("an Agent Receipts chain", base, "--head", head, path)
	row("that chain, with another key named first", base, "--head", head, path, "--key", newSigner().public.String())
	writeReceiptStore(b.Path("receipts.db"), got(os.ReadFile(path)))
	row("that chain in SQLite", base, "--head", head, b.Path("receipts.db"))
	head, base = write(writeRotatedChain)
	row("such a chain that changes its key at the start", base, "--head", head, path)
	head, base = write(writeRecorder)
	row("Pipelock's recorder", base, "--head", head, path)
	head, base = write(writeACTAChain)
	row("an ACTA chain", base, "--head", head, path)
}

func hexHash(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func canonicalf(format string, args ...any) canon.Value {
	return got(canon.Parse(fmt.Appendf(nil, format, args...))).Value()
}

func multibase(data []byte) string { return "u" + base64.RawURLEncoding.EncodeToString(data) }

// agentReceipt writes the receipt that follows previous. More is further members of its subject, each after a comma.
func agentReceipt(w *bufio.Writer, s corpusSigner, sequence int, previous, more string) (hash string) {
	link := "null"
	if previous != "" {
		link = `"sha256:` + previous + `"`
	}
	body := fmt.Sprintf(`{"@context":["https://www.w3.org/ns/credentials/v2"],"id":"urn:receipt:%s",`+
		`"type":["VerifiableCredential","AgentReceipt"],"version":"0.5.0","issuer":{"id":"did:agent:a"},"issuanceDate":%[2]q,`+
		`"credentialSubject":{"principal":{"id":"did:user:u"},"action":{"id":"act_%s","type":"filesystem.file.read","risk_level":"low",`+
		`"parameters_hash":"sha256:%s","timestamp":%[2]q},"outcome":{"status":"success"},`+
		`"chain":{"sequence":%[5]d,"previous_receipt_hash":%s,"chain_id":"c"}%s}`,
		uuid.New(), peerDate, uuid.New(), hexHash([]byte(previous)), sequence, link, more)
	message := canonicalf("%s}", body)
	got(fmt.Fprintf(w, `%s,"proof":{"type":"Ed25519Signature2020","created":%q,"proofValue":%q}}`+"\n",
		body, peerDate, multibase(ed25519.Sign(s.private, message))))
	return hexHash(message)
}

func writeAgentChain(w *bufio.Writer, s corpusSigner, n int) (head string) {
	for i := range n {
		head = agentReceipt(w, s, i+1, head, "")
	}
	return head
}

func writeRotatedChain(w *bufio.Writer, s corpusSigner, n int) (head string) {
	next := newSigner()
	head = agentReceipt(w, s, 1, "", fmt.Sprintf(`,"keyRotation":{"event_type":"key_rotated","signed_with":"old","old_algorithm":"ed25519",`+
		`"new_algorithm":"ed25519","new_public_key":%q,"old_key_fingerprint":"sha256:%s","new_key_fingerprint":"sha256:%s"}`,
		multibase(next.public[:]), hexHash(s.public[:]), hexHash(next.public[:])))
	for i := 1; i < n; i++ {
		head = agentReceipt(w, next, i+1, head, "")
	}
	return head
}

func writeReceiptStore(path string, chain []byte) {
	db := got(sql.Open("sqlite3", path))
	got(db.Exec(`CREATE TABLE receipts (chain_id TEXT, sequence INTEGER, receipt_json TEXT);
		CREATE UNIQUE INDEX by_chain ON receipts (chain_id, sequence)`))
	tx := got(db.Begin())
	insert := got(tx.Prepare(`INSERT INTO receipts VALUES ('c', ?, ?)`))
	for i, line := range bytes.Split(bytes.TrimSpace(chain), []byte("\n")) {
		got(insert.Exec(i+1, string(line)))
	}
	must(tx.Commit())
	must(db.Close())
}

// writeRecorder makes one entry in a hundred a checkpoint.
func writeRecorder(w *bufio.Writer, s corpusSigner, n int) (head string) {
	head, lastReceipt, receipts := "genesis", "genesis", 0
	for i := range n {
		var kind, detail string
		if i%100 == 99 {
			kind = "checkpoint"
			detail = fmt.Sprintf(`{"signature":"%x"}`, ed25519.Sign(s.private, []byte(head)))
		} else {
			record := fmt.Sprintf(`{"version":1,"action_id":"%s","action_type":"read","timestamp":%q,"principal":"org:a","actor":"agent:b",`+
				`"target":"https://example.com/%s","policy_hash":"%s","verdict":"allow","transport":"fetch","chain_prev_hash":%q,"chain_seq":%d}`,
				uuid.New(), peerDate, uuid.New(), s.public, lastReceipt, receipts)
			digest := sha256.Sum256([]byte(record))
			kind, detail = "action_receipt", fmt.Sprintf(`{"version":1,"action_record":%s,"signature":"ed25519:%x","signer_key":"%s"}`,
				record, ed25519.Sign(s.private, digest[:]), s.public)
			lastReceipt, receipts = hexHash([]byte(detail)), receipts+1
		}
		previous := head
		head = hexHash([]byte(strings.Join([]string{"1", fmt.Sprint(i), peerDate, "s", "", kind, "", "", detail, "", previous}, "\x00")))
		got(fmt.Fprintf(w, `{"v":1,"seq":%d,"ts":%q,"session_id":"s","type":%q,"detail":%s,"prev_hash":%q,"hash":%q}`+"\n",
			i, peerDate, kind, detail, previous, head))
	}
	return head
}

func writeACTAChain(w *bufio.Writer, s corpusSigner, n int) (head string) {
	link := ""
	for range n {
		payload := canonicalf(`{"type":"protectmcp:decision","tool_name":"search","decision":"allow","request_id":"%s",`+
			`"policy_digest":"sha256:%s","issuer_id":"gateway","issued_at":%q%s}`, uuid.New(), s.public, peerDate, link)
		line := canonicalf(`{"payload":%s,"signature":{"alg":"EdDSA","kid":"gateway","sig":"%x"}}`, payload, ed25519.Sign(s.private, payload))
		got(fmt.Fprintf(w, "%s\n", line))
		head = hexHash(line)
		link = fmt.Sprintf(`,"previousReceiptHash":%q`, head)
	}
	return head
}
