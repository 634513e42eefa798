package main

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/receipt"
)

func init() { suite("kinds", kindStreams) }

// A streamKind makes artifacts of one kind, each with so many signatures.
type streamKind struct {
	name       string
	signatures int
	make       func(s corpusSigner) []byte
	flags      []string // for a kind that cannot be in a mixed stream
}

// kindStreams compares each kind with receipts that hold as many signatures and at least as many bytes.
func kindStreams(b *Bench) {
	n, signers := b.N(30_000), make([]corpusSigner, 16)
	args := []string{"verify"}
	for i := range signers {
		signers[i] = newSigner()
		args = append(args, "--key", signers[i].public.SovereignID()+"="+signers[i].public.String())
	}
	// Signing is slower than verifying, and a verifier keeps nothing from line to line, so lines repeat.
	stream := func(path string, count int, next func(i int) []byte) {
		lines := make([][]byte, min(count, 2048))
		for i := range lines {
			lines[i] = append(next(i), '\n')
		}
		writeFile(path, func(w *bufio.Writer) {
			for i := range count {
				got(w.Write(lines[i%len(lines)]))
			}
		})
	}
	row := func(k streamKind, signatures int) {
		path, base := b.Path("kind.jsonl"), b.Path("receipts.jsonl")
		stream(path, n, func(int) []byte { return k.make(signers[rand.IntN(len(signers))]) })
		each := int(got(os.Stat(path)).Size()) / signatures
		stream(base, signatures, func(int) []byte { return signers[rand.IntN(len(signers))].sizedReceipt(each) })
		c := b.Chit(slices.Concat(args, k.flags, []string{path})...)
		b.Report(Row{
			Name: fmt.Sprintf("`chit verify`, %s, %d bytes a signature", k.name, each), Usage: b.Time(c), Count: signatures,
			Base: b.Time(b.Chit(append(args, base)...)), Against: "receipts", Within: 1.5, MaxMiB: verifyMiB,
		})
	}
	var mixed []streamKind
	signatures := 0
	for _, k := range streamKinds(b) {
		row(k, n*k.signatures)
		if k.flags == nil {
			mixed, signatures = append(mixed, k), signatures+k.signatures
		}
	}
	turn := 0
	row(streamKind{name: "those kinds mixed", make: func(s corpusSigner) []byte {
		turn++
		return mixed[turn%len(mixed)].make(s)
	}}, n*signatures/len(mixed))
}

// sizedReceipt is a receipt of the given size, or the smallest if that is larger.
func (s corpusSigner) sizedReceipt(size int) []byte {
	const smallest = 620
	return got((&receipt.Execution{Result: randomText(max(0, size-smallest))}).Sign(s.private))
}

func (s corpusSigner) standard(format string, args ...any) []byte {
	return got(sig.SignStandard(s.private, got(canon.Parse(fmt.Appendf(nil, format, args...))))).Value()
}

func (s corpusSigner) credential() []byte {
	subject := fmt.Appendf(nil,
		`{"id":"%s","trust_level":"trusted","interaction_count":%d,"successful_tasks":9,"failed_tasks":0,`+
			`"first_seen_at":%d,"last_seen_at":%[3]d}`,
		s.public.DID(), rand.IntN(1e6), corpusStart)
	return got(identity.Credential{Type: "AgentTrustCredential", Subject: subject, Until: time.Now().Add(time.Hour)}.Sign(s.private))
}

func (s corpusSigner) ledger() []byte {
	goal := uuid.New()
	events := []string{fmt.Sprintf(`{"payload":{"goal_id":"%s"},"timestamp":%d,"type":"goal_started"}`, goal, corpusStart)}
	for i := range 4 {
		events = append(events, fmt.Sprintf(`{"payload":{"call_id":"%s","tool":"read_file"},"timestamp":%d,"type":"tool_invoked"}`,
			uuid.New(), corpusStart+i))
	}
	events = append(events, fmt.Sprintf(`{"payload":{"goal_id":"%s","status":"completed"},"timestamp":%d,"type":"goal_completed"}`,
		goal, corpusStart+9))
	sum := sha256.Sum256([]byte(strings.Join(events, "\n")))
	return fmt.Appendf(nil, `{"spec":"motebit/execution-ledger@1.0","motebit_id":"%s","goal_id":"%s","plan_id":"plan","status":"completed",`+
		`"timeline":[%s],"steps":[],"delegation_receipts":[],"content_hash":"%x","signature":"%s"}`,
		s.public.SovereignID(), goal, strings.Join(events, ","), sum, got(sig.Sign(s.private, sum[:])).B64())
}

// transcript has draws that follow from its seed, for a long record and a short one.
func (s corpusSigner) transcript() []byte {
	const candidate = `{"motebit_id":"%s","unit_cost":0.05,"trust_axis":%[2]g,"reliability_axis":%[2]g,"theta":%[2]g,"alpha":%d,"beta":%d}`
	return s.standard(`{"spec":"motebit/routing-transcript@1.0","delegator_motebit_id":"%s","delegator_public_key":"%s","issued_at":%d,`+
		`"capability":"%s","candidates":[%s,%s],"seed":"tick","strength":1,"weights":{"trust":0.5,"reliability":0.3,"cost":0.2,"latency":0},`+
		`"algorithm_version":"motebit-worker-selection@1","winner_motebit_id":"worker-a","explored":false}`,
		s.public.SovereignID(), s.public, corpusStart,
		randomText(20), fmt.Sprintf(candidate, "worker-a", 0.859630724104399, 90, 12),
		fmt.Sprintf(candidate, "worker-b", 0.8328523995901415, 3, 2))
}

func streamKinds(b *Bench) []streamKind {
	body := randomText(200)
	must(os.WriteFile(b.Path("body"), []byte(body), 0o600))
	return []streamKind{
		{name: "deletion certificates", signatures: 1, make: func(s corpusSigner) []byte {
			return got(receipt.SignDeletion(s.private, s.public.SovereignID(),
				receipt.Deletion{TargetID: uuid.NewString(), Sensitivity: "medical", Reason: "user_request"}))
		}},
		{name: "horizon certificates", signatures: 1, make: func(s corpusSigner) []byte {
			return got(receipt.SignTruncation(s.private, s.public.SovereignID(),
				receipt.Truncation{StoreID: uuid.NewString(), Before: time.UnixMilli(corpusStart)}))
		}},
		{name: "retention manifests", signatures: 1, make: func(s corpusSigner) []byte {
			return got(receipt.SignRetention(s.private, s.public.SovereignID(),
				fmt.Appendf(nil, `{"stores":[{"store_id":"%s","store_name":"Memories","shape":`+
					`{"kind":"mutable_pruning","max_retention_days_by_sensitivity":{"personal":365,`+
					`"medical":90,"financial":90,"secret":30}}},{"store_id":"events",`+
					`"store_name":"Events","shape":{"kind":"append_only_horizon","horizon_advance_period_days":365,"witness_required":false}}]}`,
					uuid.New())))
		}},
		{name: "transparency declarations", signatures: 1, make: func(s corpusSigner) []byte {
			return got(receipt.SignTransparency(s.private, "",
				fmt.Appendf(nil, `{"content":{"operator":{"name":"%s"},"honest_gaps":["%s"]}}`, randomText(20), randomText(200))))
		}},
		{name: "execution ledgers", signatures: 1, make: corpusSigner.ledger},
		{name: "content manifests", signatures: 1, flags: []string{"--content", b.Path("body")}, make: func(s corpusSigner) []byte {
			return got(receipt.SignContent(s.private, receipt.Content{Type: "audit-trail", Body: strings.NewReader(body)}))
		}},
		{name: "credentials", signatures: 1, make: corpusSigner.credential},
		{name: "presentations", signatures: 3, make: func(s corpusSigner) []byte {
			return got(identity.SignPresentation(s.private, s.credential(), s.credential()))
		}},
		{name: "eval attestations", signatures: 1, make: func(s corpusSigner) []byte {
			return s.standard(`{"attestation_id":"%s","eval_kind":"verification_audit","subject":{"motebit_id":"%s"},`+
				`"issuer":{"motebit_id":"%s","public_key":"%s"},`+
				`"issued_at":%d,"results":[{"check":"receipt_spot_check","verdict":{"type":"receipt",`+
				`"integrity":"verified","identityBinding":"sovereign",`+
				`"authority":"unknown","revocation":{"status":"unchecked"},"temporalBasis":"clockless","evidenceBasis":[]}}]}`,
				uuid.New(), uuid.New(), s.public.SovereignID(), s.public, corpusStart)
		}},
		{name: "routing transcripts", signatures: 1, make: corpusSigner.transcript},
		{name: "other signed documents", signatures: 1, flags: []string{"--expect", "signed-document"}, make: func(s corpusSigner) []byte {
			return s.standard(`{"note_id":"%s","public_key":"%s","lines":["%s"]}`, uuid.New(), s.public, randomText(400))
		}},
		{name: "tool invocations", signatures: 1, make: func(s corpusSigner) []byte {
			return s.standard(`{"invocation_id":"%s","task_id":"%s","motebit_id":"%s","public_key":"%s",`+
				`"device_id":"d","tool_name":"search","started_at":%[5]d,`+
				`"completed_at":%[5]d,"status":"completed","args_hash":"%[4]s","result_hash":"%[4]s"}`, uuid.New(),
				uuid.New(), s.public.SovereignID(), s.public, corpusStart)
		}},
		{name: "approval decisions", signatures: 1, make: func(s corpusSigner) []byte {
			return s.standard(`{"approval_id":"%s","motebit_id":"%s","public_key":"%s","device_id":"d",`+
				`"tool_name":"pay","args_hash":"%[3]s","risk_level":4,`+
				`"verdict":"approved","requested_at":%[4]d,"resolved_at":%[4]d}`, uuid.New(), s.public.SovereignID(), s.public, corpusStart)
		}},
		{name: "standing delegations", signatures: 1, make: func(s corpusSigner) []byte {
			return s.standard(`{"grant_id":"%s",%s,"subject":"rent","cadence_ms":0,"not_before":null,"max_token_ttl_ms":60000}`,
				uuid.New(), s.delegation())
		}},
		{name: "revocations", signatures: 1, make: func(s corpusSigner) []byte {
			return s.standard(`{"grant_id":"%s","delegator_id":"%s","delegator_public_key":"%s","revoked_at":%d}`,
				uuid.New(), s.public.SovereignID(), s.public, corpusStart)
		}},
		{name: "auth tokens", signatures: 1, flags: []string{"--audience", "sync"}, make: func(s corpusSigner) []byte {
			return []byte(got(identity.SignToken(s.private, identity.Token{Audience: "sync"})))
		}},
		{name: "delegation tokens", signatures: 1, make: func(s corpusSigner) []byte { return s.standard(`{%s}`, s.delegation()) }},
	}
}

// delegation is the members that grants and tokens share.
func (s corpusSigner) delegation() string {
	delegate, now := newSigner().public, time.Now().UnixMilli()
	return fmt.Sprintf(`"delegator_id":"%s","delegator_public_key":"%s","delegate_id":"%s",`+
		`"delegate_public_key":"%s","scope":"pay,search","issued_at":%d,"expires_at":%d`,
		s.public.SovereignID(), s.public, delegate.SovereignID(), delegate, now, now+3_600_000)
}
