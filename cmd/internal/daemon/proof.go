package daemon

import (
	"net/http"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/internal/daemonapi"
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
	appointment, byOwner, err := latest.Governance.Appointment()
	if err != nil {
		return nil, err
	}
	byAgent, err := latest.SignConnection(binding)
	return &daemonapi.Proof{Appointment: string(appointment), AppointmentSignature: byOwner, Signature: byAgent}, err
}
