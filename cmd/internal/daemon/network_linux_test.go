package daemon_test

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

// twoMachines runs in one new network namespace, and makes a second that a virtual cable joins to it.
const twoMachines = `
mkfifo ready up
unshare --net sh -c 'echo > up; exec sleep 120' >/dev/null 2>&1 & other=$!
trap 'kill $other $daemon' EXIT
read -r _ < up
ip link add near type veth peer name far netns $other
ip address add 192.0.2.1/24 dev near
ip link set near up
there() { nsenter --net=/proc/$other/ns/net "$@"; }
there ip address add 192.0.2.2/24 dev far
there ip link set far up
"$@" daemon --json --listen 192.0.2.1:8799 --tls-cert cert --tls-key key > ready & daemon=$!
head -n 1 ready
set +e
ask="there $1 --daemon https://192.0.2.1:8799 --token-file bob"
echo '{"id":"untrusted","tool":"search"}' | $ask gate
echo '{"id":"plain","tool":"search"}
{"id":"path","tool":"read_any","args":{"path":"/usr/share"}}' | $ask --daemon-ca cert gate
$ask --daemon-ca cert doctor
`

func TestAnotherMachineIsServedOverTLS(t *testing.T) {
	if err := exec.CommandContext(t.Context(), "unshare", "-rn", "ip", "link", "add", "type", "veth").Run(); err != nil {
		t.Skip("this machine makes no network namespaces:", err)
	}
	s := newFixture(t)
	s.token("bob")
	public, key, err := ed25519.GenerateKey(rand.Reader)
	must.Do(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(192, 0, 2, 1)}}
	for name, block := range map[string]*pem.Block{
		"cert": {Type: "CERTIFICATE", Bytes: must.Get(x509.CreateCertificate(rand.Reader, template, template, public, key))},
		"key":  {Type: "PRIVATE" + " KEY", Bytes: must.Get(x509.MarshalPKCS8PrivateKey(key))},
	} {
		must.Do(t, os.WriteFile(s.path(name), pem.EncodeToMemory(block), 0o600))
	}
	cmd := exec.CommandContext(t.Context(), "unshare", "-rn", "sh", "-ec", twoMachines, "sh", chittest.Program(t, "chit"), "--home", s.Dir)
	cmd.Dir = s.folder
	out, _ := cmd.CombinedOutput()
	must.Contain(t, string(out), `"listen":"https://192.0.2.1:8799"`, `"id":"untrusted","decision":"deny"`, "--daemon-ca FILE",
		`"id":"plain","decision":"allow"`, `"id":"path","decision":"deny"`, "a daemon for other machines")
	must.Contain(t, s.Exits(2, "", "daemon", "--check", "--listen", "192.0.2.1:8799").Stderr, "--tls-cert")
}

func TestShutdownWithAStalledBodyExitsZero(t *testing.T) {
	s := newFixture(t)
	bob, p := s.token("bob"), s.start()
	conn := must.Get(new(net.Dialer).DialContext(t.Context(), "unix", s.path("s")))
	defer conn.Close()
	fmt.Fprintf(conn, "POST /v1/decide HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n", bob)
	must.Get(io.WriteString(conn, "Expect: 100-continue\r\nContent-Length: 99\r\n\r\n"))
	must.Contain(t, must.Get(bufio.NewReader(conn).ReadString('\n')), "100")
	must.Do(t, p.Process.Signal(syscall.SIGTERM))
	must.Do(t, p.Wait())
}

func TestATokenMayBeMountedForTheAgentsGroup(t *testing.T) {
	s := newFixture(t)
	s.token("bob")
	s.serveInProcess()
	for mode, status := range map[os.FileMode]int{0o440: 0, 0o444: 2, 0o460: 2, 0o640: 2} {
		must.Do(t, os.Chmod(s.path("bob"), mode))
		if out := s.as("bob", search, "gate"); out.Status != status {
			t.Errorf("mode %o: %v", mode, out)
		}
	}
	must.Do(t, os.Chmod(s.path("bob"), 0o440))
	if os.Geteuid() == 0 {
		must.Do(t, os.Chown(s.path("bob"), -1, 61003))
		must.Contain(t, s.as("bob", search, "gate").Stderr, "open to other users")
	}
}

func TestThePythonExampleGatesWaitsAndRecords(t *testing.T) {
	python, err := exec.LookPath("python3")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	s := newFixture(t)
	s.token("bob")
	s.start()
	for _, verdict := range [][]string{{"approve", "--yes"}, {"deny"}} {
		var out strings.Builder
		cmd := exec.CommandContext(t.Context(), python, vectors.Repo("packaging", "gated_tool.py"), s.path("s"), s.path("bob"))
		cmd.Dir, cmd.Stdout, cmd.Stderr = s.folder, &out, &out
		must.Do(t, cmd.Start())
		for tries := 0; tries < 600 && len(must.Get(s.Gate().Unanswered(t.Context()))) == 0; tries++ {
			time.Sleep(50 * time.Millisecond)
		}
		s.OK("", append(verdict, must.Get(s.Gate().Unanswered(t.Context()))[0].Approval)...)
		failed, absent := cmd.Wait(), os.Remove(s.path("note.txt"))
		if denied := verdict[0] == "deny"; (failed != nil) != denied || (absent != nil) != denied {
			t.Fatalf("%s: %v, %v\n%s", verdict[0], failed, absent, &out)
		}
		if failed == nil {
			s.OK(out.String(), "verify", "-")
		}
	}
}
