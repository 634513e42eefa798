package chit_test

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"filippo.io/age"
	"golang.org/x/mod/sumdb/note"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

// notDemands supply a time or material to check with, or tune a check. None
// says that an artifact must be anything, so any kind may leave them unread.
var notDemands = []string{"At", "ClockSkew", "Explain", "Guardians", "Ordering", "Progress", "Revocations", "RevocationsAsOf", "Strict"}

// A demand is a value for an option that no sample meets.
type demand struct {
	value any
	// readers are the types that read it. If it is empty, every type does.
	readers string
}

func demands(t *testing.T) map[string]demand {
	const (
		logs        = "log bundle "
		tokens      = "delegation-token delegation-chain "
		scoped      = "capability signed-grant grant "
		owned       = scoped + "nostr-event attested-event owner-attestation"
		guards      = "slippage-guard route-attestation vault-attestation order-attestation "
		credentials = "credential presentation hardware-attestation"
		peerChains  = "agent-receipt-chain pipelock-recorder acta-chain"
		citing      = "computer-session-receipt consolidation-mutation-manifest cost-attestation invoice witness-omission-dispute " +
			"credential-anchor-proof agent-settlement-anchor-proof federation-settlement-anchor-proof"
	)
	_, witness, err := note.GenerateKey(strings.NewReader(strings.Repeat("w", 32)), "witness.example")
	if err != nil {
		t.Fatal(err)
	}
	hash, address := strings.Repeat("ab", 32), "0x"+strings.Repeat("12", 20)
	return map[string]demand{
		"Keys":          {[]string{chittest.NewKey().PublicKey().String()}, ""},
		"Signer":        {"nobody", ""},
		"Identities":    {[][]byte{chittest.NewIdentity(t).Text()}, ""},
		"Expect":        {"buzz-audit-chain", ""},
		"Quorum":        {1, ""},         // an error without witnesses
		"WitnessAge":    {time.Hour, ""}, // likewise
		"Verdict":       {"denied", "approval-decision settlement-proof"},
		"Grant":         {vectors.Motebit(t, "grant/ceiling-and-binding.json"), tokens},
		"Subject":       {[]byte("{}"), "standing-delegation " + citing},
		"Audience":      {"nobody", "auth-token"},
		"Head":          {hash, logs + "audit-chain audit-log buzz-audit-chain " + peerChains},
		"Checkpoint":    {[]byte("x"), logs + "inclusion-proof consistency-proof"},
		"Witnesses":     {[]string{witness}, logs},
		"Fleet":         {witness, logs},
		"AgeIdentity":   {[]byte(must.Get(age.GenerateX25519Identity()).String()), "bundle"},
		"Stream":        {"no such stream", "audit-log buzz-audit-chain"},
		"Content":       {"go.mod", "content-artifact revocation-anchor-proof"},
		"ContentFS":     {fstest.MapFS{}, "content-artifact revocation-anchor-proof"},
		"ArtifactType":  {"no such type", "content-artifact"},
		"Mode":          {"enterprise", "deletion-certificate"},
		"Roots":         {[]byte("x"), credentials},
		"BundleID":      {"x", credentials},
		"RPID":          {"x", credentials},
		"ApplicationID": {[]byte("x"), credentials},
		"Agent":         {address, owned},
		"Owners":        {[]string{address}, owned},
		"Action":        {"no such action", scoped},
		"Chain":         {uint64(999), scoped + guards + "settlement-proof"},
		"Secret":        {[]byte("another secret of enough length to be a key"), guards},
		"BlockHash":     {"0x" + hash, "settlement-proof"},
	}
}

func (d demand) readBy(kind string) bool {
	return d.readers == "" || slices.Contains(strings.Fields(d.readers), kind)
}

// eachDemand calls test with a way to add each field of Options, so that a new field cannot be forgotten.
func eachDemand(t *testing.T, test func(name string, d demand, add func(chit.Options) chit.Options)) {
	known := demands(t)
	for _, field := range reflect.VisibleFields(reflect.TypeFor[chit.Options]()) {
		if slices.Contains(notDemands, field.Name) {
			continue
		}
		d, ok := known[field.Name]
		if !ok {
			t.Fatalf("Options.%s is new: list it here, and in package check if it is a demand", field.Name)
		}
		test(field.Name, d, func(o chit.Options) chit.Options {
			reflect.ValueOf(&o).Elem().FieldByName(field.Name).Set(reflect.ValueOf(d.value))
			return o
		})
	}
}

func TestEveryKindReadsEachDemandOrIsRefused(t *testing.T) {
	var table []check.Kind
	for _, k := range chit.Kinds() {
		table = append(table, *check.Type(k.Type).Kind())
	}
	eachDemand(t, func(name string, d demand, add func(chit.Options) chit.Options) {
		if d.readers == "" {
			return // the samples try these
		}
		options := check.Options(add(chit.Options{}))
		for _, k := range chit.Kinds() {
			passed := []check.Result{{Type: k.Type, Status: check.Verified, Valid: true}}
			r := slices.Collect(check.Enforce(&options, table, slices.Values(passed)))[0]
			if r.Valid != d.readBy(k.Type) {
				t.Errorf("%s on %s: %s", name, k.Type, r.Status)
			}
		}
	})
}

// A sample is an artifact that is valid under its options.
type sample struct {
	path    string
	options chit.Options
}

func releasedPath(name string) string { return vectors.Repo("test", "released", "testdata", "1", name) }

const aliceKey = "f8e7f71f37160f7946ffbb605a00f4dacbc594b83d20a04bd2f31d5dbcf54075"

func samples(t *testing.T) map[string]sample {
	all := chitSamples()
	for _, c := range chittest.Cases(t, vectors.Own("motebit-relay")) {
		if strings.HasSuffix(c.File, "/valid.json") {
			all[c.Type] = sample{c.Path, c.Options}
		}
	}
	for _, file := range must.Get(os.ReadDir(vectors.Own("peers"))) {
		signer := chit.Options{Keys: []string{chittest.NamedKey("peer").PublicKey().String()}}
		all[strings.TrimSuffix(file.Name(), ".jsonl")] = sample{vectors.Own("peers/" + file.Name()), signer}
	}
	return all
}

func chitSamples() map[string]sample {
	const (
		guardian   = "8e72607794864085a80ec7898536fbc60b994241c9e79eda0768dbbb46fb74eb"
		operator   = "90b7f01f9ed9334f46dee9b3770d6d2d904664f9c8739a31e3c77791ece54aab"
		nostrAgent = "aef7130f73086fd86b1f14e87315c58b50f09c772566ed436142fe693f5908c1"
	)
	alice := []string{aliceKey}
	own := func(name string, o chit.Options) sample { return sample{vectors.Own("chit/" + name + ".json"), o} }
	motebit := func(name string, o chit.Options) sample {
		o.At = mintedAt
		return sample{vectors.Own("motebit/" + name), o}
	}
	oracle := func(name string, o chit.Options) sample {
		o.At = time.Date(2026, 9, 1, 12, 0, 5, 0, time.UTC)
		return sample{vectors.Own("oracle/" + name), o}
	}
	none, keyed := chit.Options{}, chit.Options{Secret: []byte("vector-attestation-secret-not-for-use")}
	return map[string]sample{
		"identity":                 motebit("identity/basic.md", none),
		"succession-chain":         motebit("succession/two-rotations.json", none),
		"receipt":                  motebit("receipt/basic.json", none),
		"receipt-sequence":         motebit("receipt-sequence/valid.json", chit.Options{Expect: "receipt-sequence"}),
		"tool-invocation":          motebit("tool-invocation/basic.json", none),
		"approval-decision":        motebit("approval/approved.json", none),
		"delegation-revocation":    motebit("revocation/valid.json", none),
		"standing-delegation":      motebit("grant/basic.json", none),
		"delegation-token":         motebit("token/basic.json", none),
		"delegation-chain":         motebit("chain/narrowing.json", none),
		"deletion-certificate":     motebit("deletion/user-request.json", chit.Options{Keys: alice}),
		"auth-token":               motebit("auth-token/valid.txt", chit.Options{Keys: alice}),
		"transparency-declaration": motebit("transparency/valid.json", none),
		"audit-chain":              motebit("audit/chain.json", none),
		"execution-ledger":         motebit("ledger/valid.json", chit.Options{Keys: alice}),
		"content-artifact":         motebit("content/manifest.json", chit.Options{Content: vectors.Own("motebit/content/body.json")}),
		"credential":               motebit("credential/reputation.json", none),
		"presentation":             motebit("presentation/valid.json", none),
		"skill":                    motebit("skill/valid", none),
		"capability":               oracle("capability/ok.json", chit.Options{Agent: "0x2bb9c8856e40D2c3EA2de695B8c89494E5191b45"}),
		"audit-log":                oracle("audit-log/ok.jsonl", none),
		"grant":                    oracle("grant/ok.json", none),
		"signed-grant":             oracle("signed-grant/ok.json", none),
		"action-receipt":           oracle("action-receipt/ok-prepare.json", none),
		"slippage-guard":           oracle("slippage-guard/ok-04e45aaf.json", keyed),
		"route-attestation":        oracle("route-attestation/ok.json", keyed),
		"vault-attestation":        oracle("vault-attestation/ok.json", keyed),
		"order-attestation":        oracle("order-attestation/ok.json", keyed),
		"guardian-revocation":      motebit("guardian-revocation/valid.json", chit.Options{Keys: alice, Guardians: []string{guardian}}),
		"retention-manifest":       motebit("retention/valid.json", chit.Options{Keys: []string{operator}}),
		"hardware-attestation":     motebit("hardware/se-valid.json", chit.Options{Expect: "hardware-attestation"}),
		"eval-attestation":         own("eval-attestation", none),
		"routing-transcript":       own("routing-transcript", none),
		"nostr-event":              own("nostr-event", none),
		"attested-event":           own("nostr-event", chit.Options{Expect: "attested-event"}),
		"owner-attestation":        own("owner-attestation", chit.Options{Agent: nostrAgent}),
		"buzz-audit-chain":         own("buzz-audit-chain", none),
		"settlement-proof":         own("settlement-proof", none),
		"consistency-proof":        own("consistency-proof", none),
		"signed-document": own("signed-document", chit.Options{
			Expect: "signed-document", Keys: []string{chittest.NamedKey("alice").PublicKey().String()},
		}),
		"sealed-policy": {path: releasedPath("home/policy.json"), options: chit.Options{
			Identities: [][]byte{must.Get(os.ReadFile(releasedPath("home/motebit.md")))},
		}},
		"log":             {path: releasedPath("home/log")},
		"bundle":          {path: releasedPath("bundle.zip")},
		"inclusion-proof": {path: releasedPath("entry.tlog-proof")},
	}
}

// mayPass are the demands that a sample meets after all.
func mayPass(name string, r chit.Result) bool {
	switch name {
	case "Roots", "BundleID", "RPID", "ApplicationID": // they judge a hardware claim, if there is one
		return r.Type == "credential" || r.Type == "presentation" || r.Type == "hardware-attestation" && name != "Roots"
	case "BlockHash": // the proof may be of a later block
		return outcome(r) == "trusted_block_not_reached"
	case "Expect":
		return r.Type == "buzz-audit-chain"
	case "Mode": // every mode allows deletion at a user's request
		return r.Type == "deletion-certificate"
	case "AgeIdentity":
		return outcome(r) == "nothing_disclosed"
	}
	return false
}

// refusesItself is true where a kind has its own words for a demand that it cannot meet.
func refusesItself(name string, r chit.Result) bool {
	return r.Type == "owner-attestation" && (name == "Chain" || name == "Action") && outcome(r) == "type_mismatch" ||
		r.Type == "settlement-proof" && name == "Verdict" && outcome(r) == "verdict_mismatch"
}

// expectRefusals adds each demand to a sample, which must then fail, as nothing_to_hold if its kind does not read it.
func expectRefusals(t *testing.T, kind string, base chit.Options, verify func(*chit.Verifier) chit.Result) {
	t.Helper()
	if r := verify(must.Get(chit.NewVerifier(base))); !r.Valid || r.Type != kind {
		t.Errorf("the sample of %s is an %s %s: %v", kind, r.Status, r.Type, r.Err())
		return
	}
	eachDemand(t, func(name string, d demand, add func(chit.Options) chit.Options) {
		v, err := chit.NewVerifier(add(base))
		if err != nil {
			if name != "Quorum" && name != "WitnessAge" {
				t.Fatalf("%s: %v", name, err)
			}
			return
		}
		r := verify(v)
		if r.Valid && !mayPass(name, r) || !d.readBy(kind) && outcome(r) != check.CodeUnmet && !refusesItself(name, r) {
			t.Errorf("%s on %s: %s", name, kind, outcome(r))
		}
	})
}

func TestNoSampleEscapesADemand(t *testing.T) {
	all := samples(t)
	for _, k := range chit.Kinds() {
		kind, s := k.Type, all[k.Type]
		if s.path == "" {
			t.Fatalf("the kind %s has no sample", kind)
		}
		expectRefusals(t, kind, s.options, func(v *chit.Verifier) chit.Result { return slices.Collect(v.Paths(s.path))[0] })
	}
}

func TestATokenIsComparedWithASubjectThroughItsGrant(t *testing.T) {
	options := chit.Options{At: mintedAt, Grant: vectors.Motebit(t, "grant/basic.json"), Subject: []byte("{}")}
	if got := outcomes(readAll(options, vectors.Motebit(t, "token/tick.json"))); got != "subject_mismatch" {
		t.Error(got)
	}
}

func TestNoReplayEscapesADemand(t *testing.T) {
	actor := chit.Options{Identities: [][]byte{must.Get(os.ReadFile(vectors.Own("motebit/identity/basic.md")))}}
	for kind, s := range map[string]sample{
		"log":         {path: releasedPath("home/log")},
		"bundle":      {path: releasedPath("bundle.zip")},
		"audit-chain": {vectors.Own("motebit/audit/chain.db"), actor},
	} {
		expectRefusals(t, kind, s.options, func(v *chit.Verifier) chit.Result {
			r, _ := v.Replay(s.path, audit.ReplayOptions{})
			return r
		})
	}
}
