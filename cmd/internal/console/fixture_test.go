package console

import (
	"bytes"
	"crypto/x509"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/passkey"
	"github.com/chit/chit/internal/passkey/passkeytest"
)

const testOrigin = "https://approve.example"

const testPolicy = `max_risk_auto: R1_DRAFT
deny_above: R4_MONEY
tools:
  search: {risk: R0_READ}
  deploy: {risk: R3_EXECUTE}
  unseal: {risk: R3_EXECUTE, sensitivity: secret}
  refund:
    risk: R4_MONEY
    amount: {arg: cents, unit: cents}
    subject: customer
    limits: {per_day: $2000}
`

type object = map[string]any

// A visitor speaks to a console as its page does, with a passkey in software.
type visitor struct {
	*chittest.Home
	*passkeytest.Device
	handler      http.Handler
	log          bytes.Buffer
	token        string
	from, header string // the address, and the Origin header
}

func newVisitor(t *testing.T, h *chittest.Home) *visitor {
	v := &visitor{Home: h, Device: passkeytest.New(t, testOrigin), from: "192.0.2.1:1", header: testOrigin}
	v.start()
	return v
}

// start runs a new console on a new gate, as a restarted daemon would.
func (v *visitor) start() {
	v.Restart()
	logger := slog.New(slog.NewTextHandler(&v.log, nil))
	v.handler = New(Config{Gate: v.Gate(), Home: homedir.Dir(v.Dir), Origin: testOrigin, Logger: logger, Now: v.Now}).Handler()
}

// newApprover gives ana, who is sealed with a limit of $500 and signed in.
func newApprover(t *testing.T) *visitor {
	v := newVisitor(t, chittest.New(t, testPolicy))
	v.ok("enrol", v.enrolment(v.invite()))
	home := homedir.Dir(v.Dir)
	v.Seal(string(must.Get(AddApprover([]byte(testPolicy), Enrolment{
		Invitation: Invitations(home, v.Now())[0], UpTo: identity.Money, MaxAmount: "$500",
		ConsoleKey: must.Get(EnsureKey(home)), Owner: v.Owner.Key.PublicKey(),
	}))))
	v.signIn()
	return v
}

func (v *visitor) post(route string, body any) canon.Doc {
	v.T.Helper()
	r := httptest.NewRequestWithContext(v.T.Context(), http.MethodPost, "/api/"+route, bytes.NewReader(must.Get(json.Marshal(body))))
	r.RemoteAddr = v.from
	r.Header.Set("Origin", v.header)
	r.Header.Set("Authorization", "Bearer "+v.token)
	w := httptest.NewRecorder()
	v.handler.ServeHTTP(w, r)
	return must.Get(canon.Parse(w.Body.Bytes()))
}

func (v *visitor) ok(route string, body any) canon.Doc {
	v.T.Helper()
	reply := v.post(route, body)
	if reply.Has("error") {
		v.T.Fatalf("%s: %s\n%s", route, reply.Value(), &v.log)
	}
	return reply
}

func (v *visitor) fails(route string, body any, code string) {
	v.T.Helper()
	if reply := v.post(route, body); reply.Text("error") != code {
		v.T.Errorf("%s: %s, want %s", route, reply.Value(), code)
	}
}

// refused is fails, with a line in the operator's log.
func (v *visitor) refused(route string, body any, code string) {
	v.T.Helper()
	v.log.Reset()
	v.fails(route, body, code)
	if !strings.Contains(v.log.String(), `"console refused" code=`+code) {
		v.T.Errorf("%s: the refusal %s was not logged: %s", route, code, &v.log)
	}
}

func challengeOf(reply canon.Doc) (challenge passkey.Bytes) {
	_ = challenge.UnmarshalText([]byte(reply.Text("challenge"))) // signing nothing fails the test
	return challenge
}

func (v *visitor) invite() (token string) {
	_, link, err := Invite(homedir.Dir(v.Dir), "ana", testOrigin, v.Now())
	must.Do(v.T, err)
	return link[strings.Index(link, "#")+1:]
}

func (v *visitor) enrolment(token string) object {
	c := v.Ceremony(passkey.Create, challengeOf(v.ok("invitation", object{"token": token})))
	return object{
		"token": token, "credential": v.Credential, "authenticator_data": c.AuthenticatorData, "client_data": c.ClientData,
		"public_key": passkey.Bytes(must.Get(x509.MarshalPKIXPublicKey(v.Private.Public()))),
	}
}

func (v *visitor) signInRequest() object {
	return object{"credential": v.Credential, "assertion": v.Assert(challengeOf(v.ok("challenge", nil)))}
}

func (v *visitor) signIn() {
	v.T.Helper()
	v.token = v.ok("sign-in", v.signInRequest()).Text("token")
}

// sign has the console draft a verdict, and gives the route and the assertion that would record it.
func (v *visitor) sign(asked gate.Answer, verdict string) (string, any) {
	v.T.Helper()
	call := "calls/" + asked.Approval
	draft := v.ok(call+"/draft", object{"verdict": verdict, "args_hash": v.ok(call, nil).Text("args_hash")})
	return call + "/answer", v.Assert(challengeOf(draft))
}
