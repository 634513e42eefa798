package released

import (
	"bytes"
	"crypto/x509"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/passkey"
	"github.com/chit/chit/internal/passkey/passkeytest"
)

type object = map[string]any

// An approver speaks to a running daemon's console as its page does.
type approver struct {
	home    *chittest.Home
	daemon  *chittest.Daemon
	device  *passkeytest.Device
	session string
}

func enrol(h *chittest.Home, name string) *approver {
	a := &approver{home: h, daemon: h.StartDaemon("--console", "127.0.0.1:0")}
	origin, token, _ := strings.Cut(strings.TrimSpace(h.OK("", "approver", "invite", name)), "/invite#")
	a.device = passkeytest.New(h.T, origin)
	made := a.device.Ceremony(passkey.Create, a.challenge("invitation", object{"token": token}))
	enrolled := a.post("enrol", object{
		"token": token, "credential": a.device.Credential, "authenticator_data": made.AuthenticatorData, "client_data": made.ClientData,
		"public_key": passkey.Bytes(must.Get(x509.MarshalPKIXPublicKey(a.device.Private.Public()))),
	})
	h.OK("", "approver", "add", name, "--max-amount", "500", "--code", enrolled.Text("code"), "--yes")
	signIn := object{"credential": a.device.Credential, "assertion": a.device.Assert(a.challenge("challenge", nil))}
	a.session = a.post("sign-in", signIn).Text("token")
	return a
}

func (a *approver) post(route string, body any) canon.Doc {
	t, origin := a.home.T, a.device.Origin
	t.Helper()
	text := bytes.NewReader(must.Get(json.Marshal(body)))
	request := must.Get(http.NewRequestWithContext(t.Context(), http.MethodPost, origin+"/api/"+route, text))
	request.Header.Set("Origin", origin)
	request.Header.Set("Authorization", "Bearer "+a.session)
	response, err := http.DefaultClient.Do(request)
	must.Do(t, err)
	defer response.Body.Close()
	reply := must.Get(io.ReadAll(response.Body))
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", route, reply)
	}
	return chittest.ParseJSON(reply)
}

func (a *approver) challenge(route string, body any) (challenge passkey.Bytes) {
	must.Do(a.home.T, challenge.UnmarshalText([]byte(a.post(route, body).Text("challenge"))))
	return challenge
}

func (a *approver) answer(approval, verdict string) {
	call := "calls/" + approval
	draft := object{"verdict": verdict, "args_hash": a.post(call, nil).Text("args_hash")}
	a.post(call+"/answer", a.device.Assert(a.challenge(call+"/draft", draft)))
}

func (a *approver) stop() {
	must.Do(a.home.T, a.daemon.Process.Kill())
	_ = a.daemon.Wait()
}
