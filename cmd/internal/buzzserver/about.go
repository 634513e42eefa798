package buzzserver

import (
	"net/http"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/oracle"
)

const (
	plane   = "public"
	version = 1
)

func (*Server) health(canon.Doc) (any, error) {
	return object{"ok": true, "plane": plane, "version": version}, nil
}

func (*Server) config(canon.Doc) (any, error) {
	return object{
		"ok": true, "plane": plane, "version": version, "privy": object{"appId": nil},
		"custody": object{
			"selfCustodial": true, "signer": "user-wallet", "privyEnabled": false, "injectedEnabled": true, "modes": []string{"injected"},
		},
	}, nil
}

func (s *Server) discovery(canon.Doc) (any, error) {
	return object{
		"ok": true, "integration": "oracle-buzz-http-v1", "version": version, "plane": plane, "unsigned": true,
		"custody": "user-signs", "defaultPosture": "DISARMED", "endpoints": s.endpoints(),
		"auth": object{
			"domain": oracle.CapabilityPrefix, "format": []string{"auth", "OWNER", "CONDITIONS", "SIGNATURE"},
			"mint": "/public/buzz/auth/preimage", "verify": "/public/buzz/auth/verify",
			"clauses": []string{"chain=N", "action=S", "expires<T", "notbefore>T"},
		},
		"audit": object{"model": "sha256-hash-chain", "genesis": oracle.Genesis, "publicActions": publicActions, "streamDefault": Stream},
	}, nil
}

func (s *Server) transparency(canon.Doc) (any, error) {
	if s.declaration == nil {
		return nil, serve.Errorf(http.StatusNotFound, "not-found", "the operator has published no transparency declaration")
	}
	return s.declaration, nil
}
