package remote_test

import (
	"crypto/ed25519"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/gate/remote"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/daemonapi"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/sig"
)

const allow = `{"id":"c1","decision":"allow","risk":"R0_READ","reason":"automatic","index":1}`

func key(n byte) ed25519.PrivateKey { return ed25519.NewKeyFromSeed(append(make([]byte, 31), n)) }

func public(k ed25519.PrivateKey) identity.Key { return must.Get(identity.KeyOf(k)) }

// A mock is a daemon that a test can spoil. As newMock makes it, it proves itself and allows.
type mock struct {
	appointment       daemonapi.Appointment
	appointer, prover ed25519.PrivateKey
	binding           []byte // in place of the connection's
	status            int
	body              string
	sawToken          atomic.Bool
}

func newMock() *mock {
	owner, agent := key(1), key(2)
	return &mock{appointer: owner, prover: agent, status: 200, body: allow, appointment: daemonapi.Appointment{
		Spec: daemonapi.AppointmentSpec, Log: "chit/1", OwnerID: public(owner).SovereignID(),
		OwnerKey: public(owner).String(), AgentKeys: []string{public(key(9)).String(), public(agent).String()},
	}}
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" {
		m.sawToken.Store(true)
	}
	if r.URL.Path != daemonapi.PathProof {
		w.WriteHeader(m.status)
		_, _ = io.WriteString(w, m.body)
		return
	}
	text, binding := must.Get(json.Marshal(m.appointment)), m.binding
	if binding == nil {
		binding = must.Get(daemonapi.Binding(r.TLS))
	}
	_ = json.MarshalWrite(w, daemonapi.Proof{
		Appointment: string(text), AppointmentSignature: must.Get(sig.Sign(m.appointer, text)).B64(),
		Signature: must.Get(sig.Sign(m.prover, daemonapi.ProofMessage(binding))).B64(),
	})
}

func dial(t *testing.T, server *httptest.Server) *remote.Client {
	t.Cleanup(server.Close)
	token := must.Get(identity.SignToken(key(1), identity.Token{Audience: "chit/1/daemon"}))
	return must.Get(remote.Dial(server.Listener.Addr().String(), token))
}

func TestAnImpostorGetsNoTokenAndIsNotObeyed(t *testing.T) {
	r, other := gate.Request{ID: "c1", Tool: "search"}, key(3)
	if a, err := dial(t, httptest.NewTLSServer(newMock())).Decide(t.Context(), r); err != nil || !a.Allowed() {
		t.Fatalf("the true daemon: %+v, %v", a, err)
	}
	for name, spoil := range map[string]func(*mock){
		"a copied appointment":       func(m *mock) { m.prover = other },
		"another connection's proof": func(m *mock) { m.binding = make([]byte, 32) },
		"self-appointed": func(m *mock) {
			m.appointer, m.prover, m.appointment.AgentKeys[1] = other, other, public(other).String()
		},
		"another owner's key":        func(m *mock) { m.appointer, m.appointment.OwnerKey = other, public(other).String() },
		"a retired key":              func(m *mock) { m.prover = key(9) },
		"another owner's id":         func(m *mock) { m.appointment.OwnerID = public(other).SovereignID() },
		"another log of the owner's": func(m *mock) { m.appointment.Log = "chit/2" },
		"another kind of document":   func(m *mock) { m.appointment.Spec = "chit/order@1" },
		"no TLS":                     nil,
	} {
		m, start := newMock(), httptest.NewServer
		if spoil != nil {
			spoil(m)
			start = httptest.NewTLSServer
		}
		a, err := dial(t, start(m)).Decide(t.Context(), r)
		if err == nil || a.Decision != governance.Deny || m.sawToken.Load() || !strings.Contains(err.Error(), "did not prove") {
			t.Errorf("%s: %+v, %v; it saw the token: %t", name, a, err, m.sawToken.Load())
		}
	}
}

func TestTheClientDeniesOnAnyStrangeReply(t *testing.T) {
	for _, reply := range []struct {
		status int
		body   string
	}{
		{200, ""}, {200, "null"}, {200, "{}"}, {200, "<html>"}, {200, "[]"}, {200, "[{}]"}, {200, allow[:40]}, {500, allow}, {302, allow},
		{200, strings.Replace(allow, "c1", "c2", 1)}, {200, strings.Replace(allow, "allow", "yes", 1)},
		{200, `[{"answer":` + allow + `},{"answer":` + allow + `}]`},
	} {
		m := newMock()
		m.status, m.body = reply.status, reply.body
		client, r := dial(t, httptest.NewTLSServer(m)), gate.Request{ID: "c1", Tool: "search"}
		if a, err := client.Decide(t.Context(), r); err == nil || a.Decision != governance.Deny || !m.sawToken.Load() {
			t.Errorf("Decide, given %v: %+v", reply, a)
		}
		if a, err := client.Submit(t.Context(), r)(); err == nil || a.Decision != governance.Deny {
			t.Errorf("Submit, given %v: %+v", reply, a)
		}
	}
}
