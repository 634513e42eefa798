package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/gate/remote"
)

func init() { suite("daemon", daemonSuite) }

const daemonPolicy = `max_risk_auto: R1_DRAFT
require_approval_above: R1_DRAFT
deny_above: R4_MONEY
senders: {bot: guest}
tools: {search: {risk: R0_READ}}
`

func daemonSuite(b *Bench) {
	const clients = 64
	pass := b.writeFile("passphrase", "a passphrase for the benchmark")
	token := b.Path("token")
	for _, args := range [][]string{
		{"init", "--no-keyring"},
		{"policy", "seal", "--yes", b.writeFile("policy.yaml", daemonPolicy)},
		{"daemon", "token", "bot", "-o", token},
	} {
		b.Once(b.Chit(append(args, "--passphrase-file", pass)...))
	}
	// The benchmark's own folder may be too deep for a socket.
	folder := got(os.MkdirTemp("", "chit"))
	defer os.RemoveAll(folder)
	socket, each := folder+"/gate.sock", b.N(320)
	n, secret := clients*each, got(os.ReadFile(token))
	base := b.Sync(n)

	b.Report(Row{
		Name:  fmt.Sprintf("%d durable decisions through the daemon, %d clients (CPU of both sides)", n, clients),
		Count: n, Base: base, Against: "sync", Faster: 1.5,
		Usage: b.withDaemon(socket, func() Usage {
			return b.Func(func() {
				var group sync.WaitGroup
				for range clients {
					group.Go(func() { askInTurn(got(remote.Dial(socket, string(secret))), each) })
				}
				group.Wait()
			})
		}),
	})

	piped := b.Chit("gate", "--daemon", socket, "--token-file", token)
	piped.Stdin = b.Path("requests.jsonl")
	writeFile(piped.Stdin, func(w *bufio.Writer) {
		for i := range n {
			fmt.Fprintf(w, `{"tool":"search","args":{"q":"query %d"}}`+"\n", i)
		}
	})
	b.Report(Row{
		Name:  fmt.Sprintf("%d requests piped into `chit gate --daemon` (CPU of both sides)", n),
		Count: n, Base: base, Against: "sync",
		Usage: b.withDaemon(socket, func() Usage { return b.Once(piped) }),
	})
}

// withDaemon gives the best of several runs of work, each against a new daemon whose CPU time is added.
func (b *Bench) withDaemon(socket string, work func() Usage) (best Usage) {
	for range b.runs {
		server := b.Chit("daemon", "--json", "--listen", socket).Cmd()
		ready := bufio.NewReader(got(server.StdoutPipe()))
		must(server.Start())
		u := func() Usage {
			defer func() { _, _ = server.Process.Kill(), server.Wait() }()
			got(ready.ReadString('\n'))
			return work()
		}()
		u.CPU += server.ProcessState.UserTime() + server.ProcessState.SystemTime()
		if best.Wall == 0 || u.Wall < best.Wall {
			best = Usage{Wall: u.Wall, CPU: u.CPU}
		}
	}
	return best
}

// askInTurn makes each request once the one before is answered.
func askInTurn(client *remote.Client, n int) {
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	for i := range n {
		answer := got(client.Decide(ctx, gate.Request{Tool: "search", Args: fmt.Appendf(nil, `{"q":"query %d"}`, i)}))
		if !answer.Allowed() {
			panic("the daemon did not allow a search: " + answer.Message)
		}
	}
}
