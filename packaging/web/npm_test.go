//go:build !race

package main

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// install packs the package, and installs it in a new project beside the scripts of testdata.
func install(t *testing.T) (project string) {
	must.Have(t, "node", "npm")
	project = t.TempDir()
	must.Do(t, os.CopyFS(project, os.DirFS("testdata")))
	must.Write(t, filepath.Join(project, "package.json"), `{"type":"module"}`)
	env := []string{"npm_config_cache=" + t.TempDir(), "npm_config_offline=true", "npm_config_update_notifier=false"}
	tarball := strings.TrimSpace(run(t, project, env, "npm", "pack", built(t, "npm")))
	run(t, project, env, "npm", "install", "--no-audit", "--no-fund", "./"+tarball)
	return project
}

func TestTheInstalledPackage(t *testing.T) {
	project := install(t)
	t.Run("verifies", func(t *testing.T) {
		env := []string{"SPEC=" + vectors.Repo("spec"), "CHIT_VERIFY=" + chittest.Program(t, "chit-verify")}
		run(t, project, env, "node", "verify.test.js")
	})
	t.Run("has types", func(t *testing.T) {
		run(t, project, nil, "node", chittest.NPM(t, "typescript/bin/tsc"), "--strict", "--noEmit", "--module", "nodenext", "types.ts")
	})
	t.Run("gates, waits and records", func(t *testing.T) { testAgainstTheDaemon(t, project) })
	t.Run("denies whatever is not a proved daemon's allow", func(t *testing.T) { testAgainstMocks(t, project) })
}

func testAgainstTheDaemon(t *testing.T, project string) {
	h := chittest.Init(t, chittest.Policy+"  drop: {risk: R3_EXECUTE, deny: true}\nsenders: {shop: owner}\n")
	token, daemon := h.TokenFile("shop"), h.StartDaemon()
	owner := must.Get(json.Marshal(append([]string{chittest.Program(t, "chit")}, h.Args()...)))
	run(t, project, []string{"ADDRESS=" + daemon.Addr, "TOKEN_FILE=" + token, "OWNER=" + string(owner)}, "node", "gate.test.js")

	must.Write(t, filepath.Join(project, "shop.token"), must.Read(t, token))
	_, script, _ := strings.Cut(source("npm/README.md"), "```js\n")
	script, _, _ = strings.Cut(script, "```")
	script = strings.Replace(script, "./gate.sock", daemon.Addr, 1)
	must.Contain(t, run(t, project, nil, "node", "--input-type=module", "-e", script), "found socks verified")

	if result, totals := h.Replay(audit.ReplayOptions{}); result.Err() != nil || totals.NoOutcome != 0 {
		t.Errorf("%v: %+v", result.Err(), totals)
	}
}

// A mock stands where a daemon would. Its zero value is honest, and allows.
type mock struct {
	spoil             [2]string // a replacement in the appointment, before it is signed
	forge             string    // the signature that a stranger makes: of the token, the appointment or the connection
	relayed           bool      // the proof is of another connection
	https, untrusted  bool
	status            int
	reply             string
	hangsUp, isSilent bool
}

func (m mock) start(t *testing.T, sawToken *atomic.Bool) (options map[string]any) {
	owner, agent := chittest.NewKey(), chittest.NewKey()
	sign := func(what string, key chittest.Key, text string) string {
		if what == m.forge {
			key = chittest.NewKey()
		}
		return base64.RawURLEncoding.EncodeToString(ed25519.Sign(key.PrivateKey, []byte(text)))
	}
	appointment := fmt.Sprintf(
		`{"spec":"chit/appointment@1","motebit_id":"me","log":"chit/log","public_key":"%s","agent_keys":["%s"]}`,
		owner.PublicKey(), agent.PublicKey())
	appointment = strings.Replace(appointment, m.spoil[0], m.spoil[1], 1)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			sawToken.Store(true)
		}
		if r.URL.Path != "/v1/proof" {
			m.answer(w, r)
			return
		}
		binding := must.Get(r.TLS.ExportKeyingMaterial("EXPORTER-Channel-Binding", nil, 32))
		if m.relayed {
			binding[0]++
		}
		_ = json.MarshalWrite(w, map[string]string{
			"appointment": appointment, "appointment_signature": sign("appointment", owner, appointment),
			"signature": sign("connection", agent, "chit/daemon-proof@1 "+hex.EncodeToString(binding)),
		})
	}))
	t.Cleanup(server.Close)
	const payload = `{"mid":"me","aud":"chit/log/daemon"}`
	token := base64.RawURLEncoding.EncodeToString([]byte(payload)) + "." + sign("token", owner, payload)
	options = map[string]any{"address": server.Listener.Addr().String(), "token": token}
	if m.https {
		options["address"] = server.URL
	}
	if m.https && !m.untrusted {
		options["ca"] = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	}
	if m.isSilent {
		options["timeout"] = 2000
	}
	return options
}

func (m mock) answer(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	switch {
	case m.isSilent:
		<-r.Context().Done()
	case m.hangsUp:
		w.Header().Set("Content-Length", "1000")
		fmt.Fprint(w, `{"decision":"allow","index":1}`)
	case m.reply == "":
		w.WriteHeader(max(m.status, http.StatusOK))
		fmt.Fprint(w, `{"decision":"allow","index":1,"signature":"of a receipt"}`)
	default:
		fmt.Fprint(w, m.reply)
	}
}

func testAgainstMocks(t *testing.T, project string) {
	const ran, denied, unproved = "ran, with the token sent", "denied, with the token sent", "denied"
	cases := []struct {
		mock
		want string
	}{
		{mock{}, ran},
		{mock{https: true}, ran},
		{mock{spoil: [2]string{"appointment@1", "policy@1"}}, unproved},
		{mock{https: true, untrusted: true}, unproved},
		{mock{https: true, relayed: true}, unproved},
		{mock{relayed: true}, unproved},
		{mock{forge: "token"}, unproved},
		{mock{forge: "appointment"}, unproved},
		{mock{forge: "connection"}, unproved},
		{mock{spoil: [2]string{"appointment@1", "grant@1"}}, unproved},
		{mock{spoil: [2]string{`"me"`, `"you"`}}, unproved},
		{mock{spoil: [2]string{"chit/log", "chit/lo"}}, unproved},
		{mock{spoil: [2]string{"{", ""}}, unproved},
		{mock{status: http.StatusServiceUnavailable}, denied},
		{mock{status: http.StatusAccepted}, denied},
		{mock{hangsUp: true}, denied},
		{mock{isSilent: true}, denied},
		{mock{reply: "allow"}, denied},
		{mock{reply: "null"}, denied},
		{mock{reply: `{"decision":"allow"}`}, denied},
		{mock{reply: `{"decision":"ALLOW","index":1}`}, denied},
		{mock{reply: `{"decision":["allow"],"index":1}`}, denied},
		{mock{reply: `{"decision":"allow","index":1,"id":"another"}`}, denied},
		{mock{reply: `{"decision":"ask","index":1,"approval":"a"}`}, denied},
	}
	sawToken := make([]atomic.Bool, len(cases))
	var gates []map[string]any
	for i, c := range cases {
		gates = append(gates, c.start(t, &sawToken[i]))
	}
	fates := strings.Fields(run(t, project, nil, "node", "try.js", string(must.Get(json.Marshal(gates)))))
	for i, c := range cases {
		if sawToken[i].Load() {
			fates[i] += ", with the token sent"
		}
		if fates[i] != c.want {
			t.Errorf("%+v: %s, want %s", c.mock, fates[i], c.want)
		}
	}
}
