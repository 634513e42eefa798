package relay

import (
	_ "github.com/chit/chit/identity" // it sets check.ReadIdentity
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

var migrationRequest = statement{
	shape: []check.Member{
		{Name: "destination_relay", Form: check.Text, Optional: true},
		{Name: "motebit_id", Form: check.Name},
		{Name: "reason", Form: check.Text, Optional: true},
		{Name: "requested_at", Form: check.Instant},
	},
	signer: "motebit_id", date: "requested_at",
	states: "{motebit_id} asks to leave its relay",
	leaves: "which relay it asked: it names none",
}

// isMigrationRequest wants no other member, since the ones that it has are common.
func isMigrationRequest(doc canon.Doc) bool {
	rest := doc.AppendWithout(nil, "motebit_id", "destination_relay", "reason", "requested_at", "suite", "signature")
	return string(rest) == "{}"
}

var migrationToken = statement{
	shape: []check.Member{
		{Name: "expires_at", Form: check.Instant},
		{Name: "issued_at", Form: check.Instant},
		{Name: "motebit_id", Form: check.Name},
		{Name: "source_relay_id", Form: check.Name},
		{Name: "source_relay_url", Form: check.Text},
		{Name: "token_id", Form: check.Name},
	},
	signer: "source_relay_id", date: "issued_at",
	states: "{motebit_id} may leave {source_relay_url}",
	leaves: "that it has not been used or cancelled",
	rules: func(c *check.Run, doc canon.Doc, key sig.Key) {
		requireLive(c, doc)
		c.RequireCurrentKey(doc.Text("source_relay_id"), key)
	},
}

var departure = statement{
	shape: []check.Member{
		{Name: "attestation_id", Form: check.Name},
		{Name: "attested_at", Form: check.Instant},
		{Name: "balance_at_departure", Form: check.Number},
		{Name: "credentials_issued", Form: check.Count},
		{Name: "failed_tasks", Form: check.Count},
		{Name: "first_seen", Form: check.Instant},
		{Name: "last_active", Form: check.Instant},
		{Name: "motebit_id", Form: check.Name},
		{Name: "source_relay_id", Form: check.Name},
		{Name: "source_relay_url", Form: check.Text},
		{Name: "successful_tasks", Form: check.Count},
		{Name: "trust_level", Form: check.Text},
	},
	signer: "source_relay_id", date: "attested_at",
	states: "{motebit_id} left with {successful_tasks} tasks done, {failed_tasks} failed and a balance of {balance_at_departure}",
	leaves: "that those figures are true",
}

var credentialBundle = statement{
	shape: []check.Member{
		{Name: "anchor_proofs", Form: check.List},
		{Name: "bundle_hash", Form: check.Digest},
		{Name: "credentials", Form: check.List},
		{Name: "exported_at", Form: check.Instant},
		{Name: "key_succession", Form: check.List},
		{Name: "motebit_id", Form: check.Name},
	},
	signer: "motebit_id", date: "exported_at",
	states: "{motebit_id} holds {credentials} credentials, with {anchor_proofs} anchor proofs",
	leaves: "that these are all of its credentials, that they are about it, or that the changes of key are its own",
	rules:  bundleRules,
}

func bundleRules(c *check.Run, doc canon.Doc, _ sig.Key) {
	requireHash(c, doc, "bundle_hash", c.Without(doc, "bundle_hash", "signature"))
	for i, credential := range doc.Get("credentials").Items() {
		c.Inside(item("credentials", i), func() { checkCredential(c, credential.Doc()) })
	}
	for i, record := range doc.Get("key_succession").Items() {
		c.Inside(item("key_succession", i), func() { check.TypeSuccessionChain.Check(c, record.Doc()) })
	}
	proofs := doc.Get("anchor_proofs")
	if count(proofs) == 0 {
		return
	}
	outer := c.Trust
	c.Trust = outer.WithSubject(doc.Get("credentials"))
	for i, proof := range proofs.Items() {
		c.Inside(item("anchor_proofs", i), func() { credentialAnchor.check(c, proof.Doc()) })
	}
	c.Trust = outer
}

// checkCredential checks a credential that is kept as history. That it has expired since is no fault of the whole.
func checkCredential(c *check.Run, doc canon.Doc) {
	before := len(c.Errors)
	check.TypeCredential.Check(c, doc)
	if len(c.Errors) == before+1 && c.Errors[before].Code == "expired" {
		expired := c.Errors[before]
		c.Errors = c.Errors[:before]
		c.NotProved(expired.Code, expired.Hint, "%s", expired.Message)
	}
}

var presentation = statement{
	shape: []check.Member{
		{Name: "credential_bundle", Form: check.Object},
		{Name: "departure_attestation", Form: check.Object},
		{Name: "identity_file", Form: check.Name},
		{Name: "migration_token", Form: check.Object},
		{Name: "presented_at", Form: check.Instant},
	},
	date:   "presented_at",
	states: "its signer asks a new relay to take it in, with its token, record and credentials",
	leaves: "which relay it was shown to: anyone can replay it",
}

// checkPresentation takes the signer from the identity file inside.
func checkPresentation(c *check.Run, doc canon.Doc) {
	if !c.Shape(doc, presentation.shape) {
		return
	}
	file, err := check.ReadIdentity(c, []byte(doc.Text("identity_file")))
	if err != nil {
		c.Inside("identity_file", func() { c.FailWith(err) })
		return
	}
	key, ok := presentation.signedByOne(c, doc, []sig.Key{file.Windows[len(file.Windows)-1].Key})
	if !ok {
		return
	}
	outer := c.Trust
	if file.Sovereign && outer.History(file.ID) == nil {
		c.Trust = outer.WithoutIdentities()
		c.Trust.AddHistory(file)
	}
	c.Bind(file.ID, key, doc.Int("presented_at"))
	c.Trust = outer
	presentation.conclude(c, doc, key)

	token := doc.Get("migration_token").Doc()
	attestation := doc.Get("departure_attestation").Doc()
	relay := token.Text("source_relay_id")
	checkOthers(c, "migration_token", relay, func() { migrationToken.check(c, token) })
	checkOthers(c, "departure_attestation", relay, func() { departure.check(c, attestation) })
	c.Inside("departure_attestation", func() { requireSame(c, attestation, token, "token", "motebit_id", "source_relay_id") })
	if !sig.SameID(token.Text("motebit_id"), file.ID) {
		c.Fail("parts_disagree", "do not take it in", "its token is for another agent than the one that presents it")
	}
	credentialBundle.checkUnder(c, "credential_bundle", doc.Get("credential_bundle").Doc(), file.ID, key)
}
