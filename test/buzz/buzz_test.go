// Package buzz_test runs the public plane and the auditor's program as they are shipped.
package buzz_test

import (
	"bufio"
	"bytes"
	"debug/buildinfo"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/chit/chit/internal/buzzserver"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/loopback"
	"github.com/chit/chit/internal/vectors"
	"github.com/chit/chit/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m, nil) }

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func TestServePublishesAndLogsWithNoKeyInItsHome(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	cmd := kit.Command(t, "--home", home, "buzz", "serve", "--json", "--listen", "127.0.0.1:0", "--declaration", vectors.Own("motebit/transparency/valid.json"))
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	line, err := bufio.NewReader(stdout).ReadBytes('\n')
	must(t, err)
	started, err := canon.Parse(line)
	must(t, err)
	client, base, err := loopback.Client(started.Text("listen"))
	must(t, err)
	call := func(method, path, body, host string) canon.Doc {
		request, err := http.NewRequestWithContext(t.Context(), method, base+path, strings.NewReader(body))
		must(t, err)
		request.Host = host
		reply, err := client.Do(request)
		must(t, err)
		defer reply.Body.Close()
		text, err := io.ReadAll(reply.Body)
		must(t, err)
		doc, err := canon.Parse(text)
		must(t, err)
		return doc
	}
	if o := kit.Run(t, string(call(http.MethodGet, buzzserver.DeclarationPath, "", "").Value()), "verify", "--expect", "transparency-declaration"); o.Status != 0 {
		t.Error(o)
	}
	const path, ping = "/public/buzz/audit/append", `{"action":"buzz.ping"}`
	if reply := call(http.MethodPost, path, ping, "rebound.example"); reply.Text("error") != "forbidden-host" {
		t.Errorf("%s", reply.Value())
	}
	head := call(http.MethodPost, path, ping, "").Get("entry").Doc().Text("hash")
	if o := kit.Run(t, "", "verify", started.Text("log"), "--head", head); o.Status != 0 {
		t.Error(o)
	}
	if files, _ := os.ReadDir(home); len(files) != 1 {
		t.Errorf("the home holds %v", files)
	}
	if runtime.GOOS != "windows" {
		must(t, cmd.Process.Signal(os.Interrupt))
		must(t, cmd.Wait())
	}
}

func TestServeRefusesToStartUnsafely(t *testing.T) {
	home := t.TempDir()
	for want, args := range map[string][]string{
		"in the gate's log":              {"--log", filepath.Join(home, "log", "0.jsonl")},
		"not an address on this machine": {"--listen", "0.0.0.0:0"},
		"cannot be published":            {"--declaration", vectors.Own("motebit/transparency/changed-field.json")},
		"--owner is not":                 {"--owner", "0x" + strings.Repeat("12", 32)},
	} {
		o := kit.Run(t, "", append([]string{"--home", home, "buzz", "serve", "--listen", "127.0.0.1:0"}, args...)...)
		if o.Status != 2 || !strings.Contains(o.Stderr, want) || strings.Contains(o.Stderr, "121212") {
			t.Errorf("%v: %v", args, o)
		}
	}
}

// The names of a Go program's functions stay in it even when it is stripped.
// It does hold age, with which an auditor opens the payloads of a bundle.
func TestBuiltVerifierHoldsNoCustodyCode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chit-verify.exe")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", path, "./cmd/chit-verify")
	build.Dir, build.Env = vectors.Repo(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	self, err := os.Executable()
	must(t, err)
	verifier, everything := vectors.Read(t, path), vectors.Read(t, self)
	// Each name is put together here, so that this program holds it only as chit's own code does.
	for _, name := range [][]string{
		{"chit/internal", "custody."}, {"chit/internal", "cli."}, {"chit/internal", "serve."}, {"chit/internal", "buzzserver."},
		{"zalando", "go-keyring."}, {"net", "http.(*Server)"}, {"net", "http.(*Client)"},
	} {
		symbol := []byte(strings.Join(name, "/"))
		if !bytes.Contains(everything, symbol) {
			t.Errorf("%s is not in chit either, so its absence shows nothing", symbol)
		}
		if bytes.Contains(verifier, symbol) {
			t.Errorf("chit-verify holds %s", symbol)
		}
	}
	// Methods that take a caller's crypto.Signer may stay; the code that computes a signature may not.
	for _, symbol := range []string{
		"chit/internal/signer.", "chit/evm/node.", "go-ethereum/rpc.", "go-ethereum/ethclient.", "go-ethereum/accounts/keystore.",
		"go-ethereum/crypto.Sign\x00", "schnorr.Sign\x00", "ecdsa.SignCompact", "crypto/ed25519.Sign\x00",
	} {
		if bytes.Contains(verifier, []byte(symbol)) {
			t.Errorf("chit-verify holds %q", symbol)
		}
	}
	if !bytes.Contains(verifier, []byte("chit/internal/oracle.Recover\x00")) {
		t.Error("function names cannot be read from this binary")
	}
	info, err := buildinfo.ReadFile(path)
	must(t, err)
	for _, module := range info.Deps {
		if strings.Contains(module.Path, "keyring") || strings.Contains(module.Path, "dbus") {
			t.Errorf("chit-verify is built from %s", module.Path)
		}
	}
}
