package buzzserver_test

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/chit/chit/cmd/internal/buzzserver"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/loopback"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

func TestServePublishesAndLogsWithNoKeyInItsHome(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	cmd := chittest.Command(t, "--home", home, "buzz", "serve", "--json", "--listen", "127.0.0.1:0",
		"--declaration", vectors.Own("motebit/transparency/valid.json"))
	stdout, err := cmd.StdoutPipe()
	must.Do(t, err)
	must.Do(t, cmd.Start())
	line, err := bufio.NewReader(stdout).ReadBytes('\n')
	must.Do(t, err)
	started, err := canon.Parse(line)
	must.Do(t, err)
	client, base, err := loopback.Client(started.Text("listen"))
	must.Do(t, err)
	call := func(method, path, body, host string) canon.Doc {
		request, err := http.NewRequestWithContext(t.Context(), method, base+path, strings.NewReader(body))
		must.Do(t, err)
		request.Host = host
		reply, err := client.Do(request)
		must.Do(t, err)
		defer reply.Body.Close()
		text, err := io.ReadAll(reply.Body)
		must.Do(t, err)
		doc, err := canon.Parse(text)
		must.Do(t, err)
		return doc
	}
	if o := chittest.Run(t, string(call(http.MethodGet, buzzserver.DeclarationPath, "", "").Value()), "verify", "--expect",
		"transparency-declaration"); o.Status != 0 {
		t.Error(o)
	}
	const path, ping = "/public/buzz/audit/append", `{"action":"buzz.ping"}`
	if reply := call(http.MethodPost, path, ping, "rebound.example"); reply.Text("error") != "forbidden-host" {
		t.Errorf("%s", reply.Value())
	}
	head := call(http.MethodPost, path, ping, "").Get("entry").Doc().Text("hash")
	if o := chittest.Run(t, "", "verify", started.Text("log"), "--head", head); o.Status != 0 {
		t.Error(o)
	}
	if files, _ := os.ReadDir(home); len(files) != 1 {
		t.Errorf("the home holds %v", files)
	}
	if runtime.GOOS != "windows" {
		must.Do(t, cmd.Process.Signal(os.Interrupt))
		must.Do(t, cmd.Wait())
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
		o := chittest.Run(t, "", append([]string{"--home", home, "buzz", "serve", "--listen", "127.0.0.1:0"}, args...)...)
		if o.Status != 2 || !strings.Contains(o.Stderr, want) || strings.Contains(o.Stderr, "121212") {
			t.Errorf("%v: %v", args, o)
		}
	}
}
