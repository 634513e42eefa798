package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/gate/remote"
)

func init() { suite("crowd", crowdSuite) }

// crowdSuite times one sender's answers while another has many requests under way.
func crowdSuite(b *Bench) {
	pass := b.writeFile("passphrase", "a passphrase for the benchmark")
	policy := strings.Replace(daemonPolicy, "bot: guest", "bot: guest, other: guest", 1)
	for _, args := range [][]string{
		{"init", "--no-keyring"},
		{"policy", "seal", "--yes", b.writeFile("policy.yaml", policy)},
		{"daemon", "token", "bot", "-o", b.Path("bot")},
		{"daemon", "token", "other", "-o", b.Path("other")},
	} {
		b.Once(b.Chit(append(args, "--passphrase-file", pass)...))
	}
	folder := got(os.MkdirTemp("", "chit"))
	defer os.RemoveAll(folder)
	server := b.Chit("daemon", "--json", "--listen", folder+"/gate.sock").Cmd()
	ready := bufio.NewReader(got(server.StdoutPipe()))
	must(server.Start())
	defer func() { _ = server.Process.Kill() }()
	got(ready.ReadString('\n'))
	dial := func(sender string) *remote.Client {
		return got(remote.Dial(folder+"/gate.sock", string(got(os.ReadFile(b.Path(sender))))))
	}

	callers := b.N(1000)
	bot := dial("bot")
	other := dial("other")
	large := gate.Request{Tool: "search", Args: fmt.Appendf(nil, `{"q":%q}`, strings.Repeat("some text ", 25_000))}
	askInTurn(other, 1)
	var crowd sync.WaitGroup
	for range callers {
		crowd.Go(func() { got(bot.Decide(context.Background(), large)) })
	}
	crowded, over := context.WithCancel(context.Background())
	go func() { crowd.Wait(); over() }()
	var slowest time.Duration
	for crowded.Err() == nil {
		slowest = max(slowest, b.Func(func() { got(other.Decide(context.Background(), gate.Request{Tool: "search"})) }).Wall)
	}
	_, _ = server.Process.Kill(), server.Wait()
	b.Report(Row{
		Name:  fmt.Sprintf("another sender's slowest answer beside %d callers with bodies of 250 KB (the daemon's memory)", callers),
		Usage: Usage{Wall: slowest, Peak: peak(server.ProcessState)}, MaxMiB: 256, MaxWall: time.Second,
	})
}
