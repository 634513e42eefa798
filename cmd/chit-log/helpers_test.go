package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/transparency-dev/tessera/api"
	"github.com/transparency-dev/tessera/client"
	"github.com/transparency-dev/tessera/fsck"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/must"
)

const asProgram = "CHIT_LOG_TEST_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	os.Exit(m.Run())
}

// run runs a command of chit-log's that must end with a status, and gives all that it printed.
func run(t testing.TB, status int, stdin string, args ...string) string {
	t.Helper()
	var out bytes.Buffer
	cmd := root()
	cmd.SetArgs(args)
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	if got := ui.Main(cmd); got != status {
		t.Fatalf("chit-log %q: exit %d, want %d\n%s", args, got, status, &out)
	}
	return out.String()
}

// A simGate signs checkpoints of a log that does not exist.
type simGate struct {
	key    cosign.LogKey
	signer note.Signer
}

func newGate(t testing.TB, origin string) simGate {
	private, public, err := note.GenerateKey(rand.Reader, origin)
	must.Do(t, err)
	var g simGate
	g.signer, err = note.NewSigner(private)
	must.Do(t, err)
	g.key, err = cosign.ParseLogKey(public)
	must.Do(t, err)
	return g
}

func newGates(t testing.TB, n int) []simGate {
	gates := make([]simGate, n)
	for i := range gates {
		gates[i] = newGate(t, fmt.Sprintf("chit/%032x", i))
	}
	return gates
}

func (g simGate) sign(text string) []byte {
	signed, err := note.Sign(&note.Note{Text: text}, g.signer)
	if err != nil {
		panic(err)
	}
	return signed
}

// entry is the checkpoint at a size of the history that story names.
func (g simGate) entry(size int, story string) []byte {
	head := cosign.Head{Origin: g.key.Origin, Tree: tlog.Tree{N: int64(size), Hash: tlog.RecordHash(fmt.Append(nil, story, size))}}
	return cosign.FormatEntry(g.key, g.sign(head.String()))
}

// A testLog is a folder made by chit-log init.
type testLog struct {
	dir folder
	key cosign.LogKey
}

func newLog(t testing.TB, gates ...simGate) testLog {
	l := testLog{dir: folder(filepath.Join(t.TempDir(), "fleet"))}
	run(t, 0, "", "init", string(l.dir), "--origin", "fleet.test/log")
	var err error
	l.key, err = cosign.ParseLogKey(run(t, 0, "", "key", string(l.dir)))
	must.Do(t, err)
	var keys strings.Builder
	for _, g := range gates {
		fmt.Fprintln(&keys, g.key)
	}
	if len(gates) > 0 {
		run(t, 0, keys.String(), "enrol", string(l.dir))
	}
	return l
}

// A process is a chit-log server.
type process struct {
	*exec.Cmd
	url string
}

// background starts a program that is killed when the test ends, and shows its complaints if the test failed.
func background(t testing.TB, cmd *exec.Cmd) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	must.Do(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("%s said:\n%.4000s", filepath.Base(cmd.Path), &stderr)
		}
	})
}

func (l testLog) start(t testing.TB, flags ...string) process {
	self, err := os.Executable()
	must.Do(t, err)
	cmd := exec.Command(self, append([]string{"serve", string(l.dir), "--listen", ":0"}, flags...)...)
	cmd.Env = append(os.Environ(), asProgram+"=1")
	stdout, err := cmd.StdoutPipe()
	must.Do(t, err)
	background(t, cmd)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil || !strings.HasPrefix(line, "http://127.0.0.1:") {
		t.Fatalf("the server printed %q: %v", line, err)
	}
	return process{cmd, strings.TrimSpace(line)}
}

var web = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 2000}}

type response struct {
	status int
	header http.Header
	body   []byte
}

func (p process) call(method, path string, body []byte) (response, error) {
	request, err := http.NewRequestWithContext(context.Background(), method, p.url+path, bytes.NewReader(body))
	if err != nil {
		return response{}, err
	}
	r, err := web.Do(request)
	if err != nil {
		return response{}, err
	}
	defer r.Body.Close()
	body, err = io.ReadAll(r.Body)
	return response{r.StatusCode, r.Header, body}, err
}

func (p process) add(entry []byte) (response, error) { return p.call(http.MethodPost, "/add", entry) }

func (p process) mustAdd(t testing.TB, status int, entry []byte) []byte {
	t.Helper()
	r, err := p.add(entry)
	if err != nil || r.status != status {
		t.Fatalf("got %d %s (%v), want %d", r.status, r.body, err, status)
	}
	return r.body
}

func (p process) get(t testing.TB, status int, path string) []byte {
	t.Helper()
	r, err := p.call(http.MethodGet, path, nil)
	if err != nil || r.status != status {
		t.Fatalf("%s: got %d %.200s (%v), want %d", path, r.status, r.body, err, status)
	}
	return r.body
}

func (p process) answers(status int, entry []byte) func() error {
	return func() error {
		r, err := p.add(entry)
		if err == nil && r.status != status {
			err = errors.New(string(r.body))
		}
		return err
	}
}

// fsck runs Tessera's own checker, which derives every tile from the entries.
func (l testLog) fsck(t testing.TB, address string) error {
	u, err := url.Parse(address)
	must.Do(t, err)
	fetcher, err := client.NewHTTPFetcher(u, web)
	must.Do(t, err)
	v, err := note.NewVerifier(l.key.String())
	must.Do(t, err)
	return fsck.New(l.key.Origin, v, fetcher, func(data []byte) (hashes [][]byte, err error) {
		var b api.EntryBundle
		err = b.UnmarshalText(data)
		for _, entry := range b.Entries {
			h := tlog.RecordHash(entry)
			hashes = append(hashes, h[:])
		}
		return hashes, err
	}, fsck.Opts{N: 2}).Check(t.Context())
}
