package relay_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/vectors"
)

func cases(t *testing.T) []chittest.Case { return chittest.Cases(t, vectors.Own("motebit-relay")) }

// sample gives a kind's valid vector and its options.
func sample(t *testing.T, kind string) ([]byte, chit.Options) {
	all := cases(t)
	c := all[slices.IndexFunc(all, func(c chittest.Case) bool { return c.File == kind+"/valid.json" })]
	return chittest.ParseJSON(must.Read(t, c.Path)).Value(), c.Options
}

func TestMotebitsRelayCasesGetTheirAnswers(t *testing.T) {
	types := map[string]bool{}
	for _, c := range cases(t) {
		r := chittest.VerifyPath(t, c.Path, c.Options)
		want := []chit.Status{chit.Verified}
		switch {
		case !c.Valid:
			want = []chit.Status{chit.Invalid}
		case c.Advised != nil:
			want = []chit.Status{chit.Invalid, chit.Unproven}
		case c.Type == "revocation-anchor-proof":
			want = []chit.Status{chit.Unproven}
		}
		// The two settlement anchors have one shape, which only a matching record tells apart.
		sameType := r.Type == c.Type || !r.Valid && strings.HasSuffix(c.Type, "settlement-anchor-proof")
		if !slices.Contains(want, r.Status) || !sameType || !r.Judged() {
			t.Errorf("%s: %s %s: %v", c.File, r.Status, r.Type, r.Err())
		}
		types[c.Type] = true
	}
	if len(types) != 30 {
		t.Errorf("%d types", len(types))
	}
}

// A stream is checked in batches, so this also shows that a presumed signature is checked again.
func TestNoChangedValueIsVerifiedUnlessItIsNamedAsUnchecked(t *testing.T) {
	unsigned := map[string][]string{
		"withdrawal-receipt":      {".requested_at"},
		"skill-registry-bundle":   {".submitted_at", ".featured"},
		"credential-anchor-proof": {".anchor", ".credential_id"},

		"agent-settlement-anchor-proof":      {".anchor"},
		"federation-settlement-anchor-proof": {".anchor"},
	}
	for _, c := range cases(t) {
		if !strings.HasSuffix(c.File, "/valid.json") {
			continue
		}
		original := chittest.ParseJSON(must.Read(t, c.Path)).Value()
		places, lines := []string{""}, []string{string(original)}
		change := func(at string, changed canon.Value) {
			places, lines = append(places, at), append(lines, string(changed))
		}
		chittest.ChangeEach(original, "", change)
		change(".added", chittest.WithMember(original, "added", "1"))
		stream := strings.NewReader(strings.Join(lines, "\n"))
		results := slices.Collect(must.Get(chit.NewVerifier(c.Options)).Reader("", stream))
		if len(results) != len(places) || !results[0].Valid {
			t.Fatalf("%s: %d results for %d lines: %v", c.File, len(results), len(places), results[0].Err())
		}
		for i, at := range places[1:] {
			named := strings.Contains(strings.Join(results[0].Unchecked, " "), at[1:]) && slices.Contains(unsigned[c.Type], at)
			if results[i+1].Status == chit.Verified && !named {
				t.Errorf("%s is verified with %s changed", c.File, at)
			}
		}
	}
}

var issuer = chittest.NamedKey("issuer")

// resign changes members, given as names and JSON texts, and signs the result as issuer.
func resign(doc []byte, members ...string) []byte {
	for pair := range slices.Chunk(members, 2) {
		doc = chittest.WithMember(doc, pair[0], pair[1])
	}
	return issuer.SignJSON(chittest.ParseJSON(doc).AppendWithout(nil, "signature"))
}

func quoted(v any) string { return fmt.Sprintf("%q", fmt.Sprint(v)) }

func digest(doc []byte) string {
	return fmt.Sprintf(`{"algorithm":"sha-256","value":"%x"}`, sha256.Sum256(doc))
}

func TestAnInvoiceCannotChargeMoreThanWasAttested(t *testing.T) {
	signer := []string{"issuer_id", quoted(issuer.ID()), "issuer_public_key", quoted(issuer.PublicKey())}
	others, _ := sample(t, "cost-attestation")
	attestation := resign(others, signer...)
	invoice, _ := sample(t, "invoice")
	line := func(cites []byte, nanos int) string {
		return fmt.Sprintf(`{"receipt_id":"t1","receipt_digest":%s,"cost_nanos":%d,"cost_attestation_digest":%s}`,
			chittest.ParseJSON(cites).Get("receipt_digest"), nanos, digest(cites))
	}
	forged := chittest.WithMember(attestation, "cost_nanos", "999999999")
	subjects := slices.Concat(attestation, others, forged)
	honest := line(attestation, 129999999)
	for want, members := range map[string][]string{
		"verified":                  {"line_items", "[" + honest + "]"},
		"invalid overcharged":       {"line_items", "[" + line(attestation, 130000000) + "]"},
		"invalid wrong_total":       {"line_items", "[" + honest + "]", "total_minor", "513"},
		"invalid other_signer":      {"line_items", "[" + line(others, 129999999) + "]"},
		"invalid signature_invalid": {"line_items", "[" + line(forged, 129999999) + "]"},
		"invalid subject_mismatch":  {"line_items", "[" + line(resign(attestation, "covers", `""`), 129999999) + "]"},
		"unproven billed_twice":     {"line_items", "[" + honest + "," + honest + "]"},
		"invalid unrecognised":      {"schema", `"motebit.invoice.v2"`},
	} {
		chittest.ExpectVerdict(t, want, resign(invoice, slices.Concat(signer, members)...), chit.Options{Subject: subjects})
	}
	passesOnMore := resign(invoice, append(signer, "passthrough_cost_minor", "13", "total_minor", "513")...)
	chittest.ExpectVerdict(t, "invalid overcharged", passesOnMore, chit.Options{})

	wrongTotal := resign(invoice, append(signer, "total_minor", "1")...)
	chittest.ExpectVerdict(t, "invalid wrong_total", wrongTotal, chit.Options{Expect: "signed-document", Keys: []string{issuer.Pin()}})
}

func TestAnAdjudicatorCannotVoteForItsPeers(t *testing.T) {
	resolution, options := sample(t, "dispute-resolution")
	vote, _ := sample(t, "adjudicator-vote")
	with := func(votes ...string) []byte {
		return resign(resolution, "adjudicator", quoted(issuer.ID()), "adjudicator_votes", "["+strings.Join(votes, ",")+"]")
	}
	alone := chit.Options{Keys: []string{issuer.PublicKey().String()}}
	options.Keys = append(options.Keys, alone.Keys...)
	forged := string(resign(vote, "vote", `"upheld"`))

	chittest.ExpectVerdict(t, "verified", with(string(vote)), options)
	chittest.ExpectVerdict(t, "unproven no_key", with(string(vote)), alone)
	chittest.ExpectVerdict(t, "unproven no_key", with(forged), alone)
	chittest.ExpectVerdict(t, "invalid signature_invalid", with(forged), options)
	chittest.ExpectVerdict(t, "unproven same_signer", with(string(vote), string(vote)), options)
	chittest.ExpectVerdict(t, "invalid parts_disagree", resign(with(string(vote)), "dispute_id", `"another"`), options)
}

func TestAnInnerNodeCannotPassForALeaf(t *testing.T) {
	proof, options := sample(t, "credential-anchor-proof")
	options.Subject = nil
	chittest.ExpectVerdict(t, "unproven subject_missing", proof, options)

	var read struct {
		Leaf     sig.Key   `json:"credential_hash"`
		Siblings []sig.Key `json:"siblings"`
	}
	must.Do(t, canon.Value(proof).Decode(&read))
	parent := sha256.Sum256(slices.Concat(read.Leaf[:], read.Siblings[0][:]))
	for name, value := range map[string]string{
		"credential_hash": quoted(sig.Key(parent)), "leaf_index": "1", "layer_sizes": "[3,2]",
		"siblings": fmt.Sprintf(`["%s","%s"]`, read.Siblings[1], read.Siblings[2]),
	} {
		proof = chittest.WithMember(proof, name, value)
	}
	chittest.ExpectVerdict(t, "invalid path_invalid", proof, options)
}

func TestASettlementAnchorTakesItsTypeFromItsRecord(t *testing.T) {
	proof, options := sample(t, "federation-settlement-anchor-proof")
	options.Expect = "federation-settlement-anchor-proof"
	chittest.ExpectVerdict(t, "verified", proof, options)
	options.Expect = "agent-settlement-anchor-proof"
	chittest.ExpectVerdict(t, "invalid type_mismatch", proof, options)
}

func TestAnOmissionDisputeNeedsTheIssuersCertificate(t *testing.T) {
	dispute, options := sample(t, "witness-omission-dispute")
	certificate := options.Subject
	dispute = resign(dispute, "disputant_motebit_id", quoted(issuer.ID()))
	options.Keys = append(options.Keys, issuer.PublicKey().String())
	chittest.ExpectVerdict(t, "verified", dispute, options)

	options.Subject = resign(certificate)
	madeUp := resign(dispute, "cert_signature", string(chittest.ParseJSON(options.Subject).Get("signature")))
	chittest.ExpectVerdict(t, "invalid signature_invalid", madeUp, options)
	chittest.ExpectVerdict(t, "invalid subject_mismatch", dispute, options)
	options.Subject = nil
	chittest.ExpectVerdict(t, "unproven subject_missing", dispute, options)
}

func TestAHeartbeatCountsOnlyNearTheHorizon(t *testing.T) {
	dispute, options := sample(t, "witness-omission-dispute")
	id, horizon := quoted(issuer.ID()), chittest.ParseJSON(options.Subject).Int("horizon_ts")
	options.Subject = resign(options.Subject, "subject", `{"kind":"operator","operator_id":`+id+"}")
	options.Keys = []string{issuer.Pin()}
	for offset, want := range map[int64]string{-300_000: "verified", 300_000: "verified", 300_001: "invalid parts_disagree"} {
		at := horizon + offset
		s := must.Get(sig.Sign(issuer, fmt.Appendf(nil, "%s|%d|motebit-concat-ed25519-hex-v1", issuer.ID(), at)))
		evidence := fmt.Sprintf(`{"kind":"alternative_peering","peering_artifact":{"relay_id":%s,"timestamp":%d,"signature":%q}}`,
			id, at, s.Hex())
		chittest.ExpectVerdict(t, want, resign(dispute, "disputant_motebit_id", id, "cert_issuer", id, "evidence", evidence,
			"cert_signature", string(chittest.ParseJSON(options.Subject).Get("signature"))), options)
	}
}

func TestNobodyCanPresentAnothersMigration(t *testing.T) {
	presentation, options := sample(t, "migration-presentation")
	thief := chittest.NewIdentity(t)
	stolen := chittest.ParseJSON(chittest.WithMember(presentation, "identity_file", string(canon.String(string(thief.Text())))))
	signed := thief.Key.SignJSON(stolen.AppendWithout(nil, "signature"))
	options.Keys = append(options.Keys, thief.Key.Pin())
	r, _ := chit.Verify(signed, options)
	must.Contain(t, chittest.Verdict(r), "invalid", "parts_disagree", "other_signer")
}

func TestWhatExpiresIsInvalidAndAnExpiredCredentialInsideIsOnlyUnproven(t *testing.T) {
	for kind, want := range map[string]string{
		"bond-commitment": "invalid expired", "migration-token": "invalid expired", "credential-bundle": "unproven expired",
	} {
		doc, options := sample(t, kind)
		options.At = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
		chittest.ExpectVerdict(t, want, doc, options)
	}
}

func TestNestedEvidenceIsVerifiedToo(t *testing.T) {
	evidence, _ := sample(t, "dispute-evidence")
	receipt := chittest.ParseJSON(evidence).Get("evidence_data")
	for want, data := range map[string]string{
		"verified":                  string(receipt),
		"invalid signature_invalid": string(chittest.WithMember(receipt, "status", `"failed"`)),
		"unproven part_unchecked":   `{"signature":"anything"}`,
	} {
		signed := resign(evidence, "submitted_by", quoted(issuer.ID()), "evidence_data", data)
		chittest.ExpectVerdict(t, want, signed, chit.Options{Keys: []string{issuer.Pin()}})
	}
}

func TestASkillBundleHoldsNothingUnsigned(t *testing.T) {
	bundle, options := sample(t, "skill-registry-bundle")
	files := chittest.ParseJSON(bundle).Get("files")
	for _, name := range []string{"run.sh", "SKILL.md"} {
		added := chittest.WithMember(bundle, "files", string(chittest.WithMember(files, name, `"eA=="`)))
		chittest.ExpectVerdict(t, "invalid file_unlisted", added, options)
	}
	chittest.ExpectVerdict(t, "invalid file_missing", chittest.WithMember(bundle, "files", "{}"), options)
}

func TestATrustedKeyCannotSignAPartInAnothersName(t *testing.T) {
	evidence, _ := sample(t, "dispute-evidence")
	receipt := chittest.ParseJSON(evidence).Get("evidence_data")
	by := func(id string) []byte {
		return resign(receipt, "motebit_id", quoted(id), "public_key", quoted(issuer.PublicKey()))
	}
	holding := func(part []byte) [][]byte {
		return [][]byte{
			resign(evidence, "submitted_by", `"claimant"`, "evidence_data", string(part)),
			resign(by("claimant"), "delegation_receipts", "["+string(part)+"]"),
		}
	}
	key := issuer.PublicKey().String()
	for _, whole := range holding(by("respondent")) {
		chittest.ExpectVerdict(t, "unproven id_unbound", whole, chit.Options{Keys: []string{key}})
		chittest.ExpectVerdict(t, "verified", whole, chit.Options{Keys: []string{key, "respondent=" + key}})
	}
	for _, whole := range holding(by("claimant")) {
		chittest.ExpectVerdict(t, "verified", whole, chit.Options{Keys: []string{key}})
	}
}

func TestAnotherFormOrVersionIsUnrecognisedWhateverItsShape(t *testing.T) {
	for _, text := range []string{
		`{"invoice_id":"in_1","line_items":[],"amount_due":5}`,
		`{"invoice_id":"in_1","line_items":[],"schema":"motebit.invoice.v2","currency":"EUR"}`,
		`{"relay_id":"r","generated_at":"today","records":[],"spec":"motebit-agent-revocation/2"}`,
	} {
		chittest.ExpectVerdict(t, "invalid unrecognised", []byte(text), chit.Options{})
	}
}

func TestAMemberWithNoNameIsNotAKey(t *testing.T) {
	record, options := sample(t, "settlement-record")
	forged := resign(record, "issuer_relay_id", quoted(issuer.ID()), "", quoted(issuer.PublicKey()))
	chittest.ExpectVerdict(t, "invalid signature_invalid", forged, options)
}

func FuzzKinds(f *testing.F) {
	var subjects []byte
	for _, c := range chittest.Cases(f, vectors.Own("motebit-relay")) {
		if strings.HasSuffix(c.File, "/valid.json") {
			f.Add(must.Read(f, c.Path))
			subjects = append(subjects, c.Options.Subject...)
		}
	}
	stranger := chit.Options{Keys: []string{chittest.NamedKey("stranger").PublicKey().String()}}
	f.Fuzz(func(t *testing.T, text []byte) {
		// Signed afresh, a mutation gets past the signature to the rules behind it.
		if doc, err := canon.Parse(text); err == nil && doc.Has("signature") {
			text = resign(text)
		}
		if r, err := chit.Verify(text, stranger); err == nil {
			t.Errorf("a %s is verified under a key that signed nothing", r.Type)
		}
		_, _ = chit.Verify(text, chit.Options{Keys: []string{issuer.PublicKey().String()}, Subject: subjects, Explain: true})
	})
}
