package governance

import (
	"crypto"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/daemonapi"
	"github.com/chit/chit/internal/sig"
)

// appointmentText says which key keeps the log, and none of the rules.
func (p *SealedPolicy) appointmentText() ([]byte, error) {
	doc, err := canon.Marshal(daemonapi.Appointment{
		Spec: daemonapi.AppointmentSpec, Log: p.Log, OwnerID: p.OwnerID, OwnerKey: p.OwnerKey.String(), AgentKey: p.AgentKey.String(),
	})
	return doc.Value(), err
}

// appoint signs the appointment, for which version 1 has no place.
func (p *SealedPolicy) appoint(owner crypto.Signer) error {
	p.Appointed = ""
	if p.Spec == specV1 {
		return nil
	}
	text, err := p.appointmentText()
	if err != nil {
		return err
	}
	signature, err := sig.Sign(owner, text)
	p.Appointed = signature.B64()
	return err
}

// Appointment gives the text by which the owner appoints the agent's key, and its signature, for a
// daemon to show its clients. For a policy that was sealed with none, the text is the policy itself.
func (gov *Verified) Appointment() (text []byte, signature string, err error) {
	if gov.Appointed != "" {
		text, err = gov.appointmentText()
		return text, gov.Appointed, err
	}
	doc, err := canon.Parse(gov.Documents.Policy)
	if err != nil {
		return nil, "", err
	}
	return doc.AppendWithout(nil, "signature"), doc.Text("signature"), nil
}
