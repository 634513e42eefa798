package relay

import (
	"bytes"
	"fmt"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

const (
	// omissionWindow is how long after a certificate a peer may dispute it, in milliseconds.
	omissionWindow = 24 * 3_600_000
	// heartbeatWindow is how near the horizon a heartbeat must be.
	heartbeatWindow = 5 * 60_000
)

var (
	omissionEvidenceShape = []check.Member{
		{Name: "kind", OneOf: []string{"inclusion_proof", "alternative_peering"}},
	}
	inclusionShape = []check.Member{
		{Name: "leaf_hash", Form: check.Digest},
		{Name: "proof", Form: check.Object},
	}
	heartbeatShape = []check.Member{
		{Name: "relay_id", Form: check.Name},
		{Name: "timestamp", Form: check.Count},
	}
)

var omission = statement{
	shape: []check.Member{
		{Name: "cert_issuer", Form: check.Name},
		{Name: "cert_signature", Form: check.Name},
		{Name: "disputant_motebit_id", Form: check.Name},
		{Name: "dispute_id", Form: check.Name},
		{Name: "evidence", Form: check.Object},
		{Name: "filed_at", Form: check.Instant},
	},
	signer: "disputant_motebit_id", date: "filed_at",
	states: "{cert_issuer} should have asked its signer to witness a certificate",
	leaves: "that the leaf or the heartbeat was its signer's",
	rules:  omissionRules,
}

func omissionRules(c *check.Run, doc canon.Doc, _ sig.Key) {
	evidence := doc.Get("evidence").Doc()
	if !c.ShapeAt("evidence", evidence, omissionEvidenceShape) {
		return
	}
	if c.Trust.Subject == nil {
		c.NotProved("subject_missing", "pass the horizon certificate with --subject", "it cannot be judged without the certificate")
		return
	}
	certificate, ok := disputedCertificate(c, doc)
	if !ok {
		failSubject(c, "certificate")
		return
	}
	issuer := doc.Text("cert_issuer")
	issued := certificate.Int("issued_at")
	checkOthers(c, "certificate", issuer, func() { check.TypeDeletionCertificate.Check(c, certificate) })
	if filed := doc.Int("filed_at"); filed < issued || filed > issued+omissionWindow {
		c.Fail("out_of_time", "", "it is not dated within 24 hours after the certificate")
	} else if c.Trust.Now > issued+omissionWindow {
		c.Fail("expired", "pass --at to check it as of when it arrived", "disputes closed at %s", check.Time(issued+omissionWindow))
	}
	if evidence.Get("kind").Is("inclusion_proof") {
		c.Inside("evidence", func() { checkPeerLeaf(c, evidence, certificate.Get("federation_graph_anchor").Doc()) })
		return
	}
	heartbeat := evidence.Get("peering_artifact").Doc()
	checkOthers(c, "evidence", issuer, func() { checkHeartbeat(c, heartbeat, issuer, certificate.Int("horizon_ts")) })
}

func disputedCertificate(c *check.Run, dispute canon.Doc) (canon.Doc, bool) {
	for _, doc := range c.Trust.Subjects() {
		subject := doc.Get("subject").Doc()
		issuer := subject.Get("motebit_id")
		if subject.Get("kind").Is("operator") {
			issuer = subject.Get("operator_id")
		}
		same := bytes.Equal(doc.Get("signature"), dispute.Get("cert_signature")) && bytes.Equal(issuer, dispute.Get("cert_issuer"))
		if same && doc.Get("kind").Is("append_only_horizon") {
			return doc, true
		}
	}
	return canon.Doc{}, false
}

func checkPeerLeaf(c *check.Run, evidence, anchor canon.Doc) {
	if c.Shape(evidence, inclusionShape) {
		t := tree{root: digestOf(anchor.Get("merkle_root")), leaves: anchor.Int("leaf_count")}
		t.checkPath(c, digestOf(evidence.Get("leaf_hash")), evidence.Get("proof").Doc())
	}
}

func checkHeartbeat(c *check.Run, heartbeat canon.Doc, issuer string, horizon int64) {
	if !c.Shape(heartbeat, heartbeatShape) {
		return
	}
	at := heartbeat.Int("timestamp")
	if heartbeat.Text("relay_id") != issuer || max(at-horizon, horizon-at) > heartbeatWindow {
		c.Fail("parts_disagree", "", "the heartbeat is not the issuer's, within 5 minutes of the horizon")
		return
	}
	s, ok := c.Hex(heartbeat, "signature")
	if !ok {
		return
	}
	if key, ok := c.SignedByOne(c.KeysFor(issuer), fmt.Appendf(nil, "%s|%d|%s", issuer, at, suiteConcat), s); ok {
		c.BindName(issuer, key, at)
	}
}
