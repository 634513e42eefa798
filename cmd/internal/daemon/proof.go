package daemon

import (
	"bytes"
	"net/http"
	"os"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/daemonapi"
	"github.com/chit/chit/internal/logfile"
)

func (s *Server) proof(w http.ResponseWriter, r *http.Request) {
	proof, err := s.prove(r)
	if err != nil {
		serve.Fail(w, err)
		return
	}
	serve.JSON(w, http.StatusOK, proof)
}

func (s *Server) prove(r *http.Request) (*daemonapi.Proof, error) {
	state := r.TLS
	if local := serve.OfferedTLS(r); local != nil {
		state = new(local.ConnectionState())
	}
	binding, err := daemonapi.Binding(state)
	if err != nil {
		return nil, malformed(err)
	}
	latest, err := s.current(r.Context())
	if err != nil {
		latest = s.latest.Load() // so that the client can believe the refusal that follows
	}
	// The log's name cannot be guessed, so a stranger learns neither it nor the owner's id.
	if !daemonapi.IsAudienceOf(r.URL.Query().Get("audience"), latest.Governance.Log) {
		return nil, serve.Errorf(http.StatusUnauthorized, "unauthorized", "that audience is not this daemon's")
	}
	appointment, err := s.appointment()
	if err != nil {
		return nil, serve.Errorf(http.StatusServiceUnavailable, "unavailable", "the home's appointment cannot be read; run `chit repair`")
	}
	text := string(appointment.AppendWithout(nil, "signature"))
	byOwner := appointment.Text("signature")
	byAgent, err := latest.SignConnection(binding)
	return &daemonapi.Proof{Appointment: text, AppointmentSignature: byOwner, Signature: byAgent}, err
}

// appointment reads the certificate that each seal leaves in the home. It names keys, and no rule.
func (s *Server) appointment() (canon.Doc, error) {
	text, err := os.ReadFile(s.Home.Path(logfile.AgentCertFile))
	if err != nil {
		return canon.Doc{}, err
	}
	_, signed, _ := bytes.Cut(text, []byte("\n")) // the first line gives the version, as the certificate does
	return canon.Parse(signed)
}
