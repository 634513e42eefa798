package main

import (
	"crypto/ed25519"
	"fmt"

	"github.com/google/uuid"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/receipt"
)

func init() { suite("sign", signReceipts) }

func signReceipts(b *Bench) {
	s := newSigner()
	author := receipt.Author{ID: s.public.SovereignID()}
	task := receipt.Execution{
		TaskID: uuid.NewString(), Author: author, ToolsUsed: []string{"web_search"},
		Prompt: randomText(100), Result: randomText(100) + "\n“" + randomText(100) + "”",
	}
	call := receipt.Invocation{
		InvocationID: uuid.NewString(), TaskID: task.TaskID, Author: author, ToolName: "web_search",
		ArgsHash: got(receipt.HashValue(task.Prompt)), ResultHash: got(receipt.HashValue(task.Result)),
	}
	// Each signing starts from a copy, so that it fills in the times and hashes again.
	againstBareSigning(b, "execution receipts", s, func() []byte { r := task; return got(r.Sign(s.private)) })
	againstBareSigning(b, "tool-invocation receipts", s, func() []byte { r := call; return got(r.Sign(s.private)) })
}

// againstBareSigning takes turns in short rounds, so that both sides meet the same noise.
func againstBareSigning(b *Bench, name string, s corpusSigner, sign func() []byte) {
	const round = 500
	message := got(canon.Parse(sign())).AppendWithout(nil, "signature")
	rounds := b.N(200)
	var bare, library Usage
	timed := func(total *Usage, work func() []byte) {
		usage := b.Func(func() {
			for range round {
				work()
			}
		})
		total.Wall, total.CPU = total.Wall+usage.Wall, total.CPU+usage.CPU
	}
	for range rounds {
		timed(&bare, func() []byte { return ed25519.Sign(s.private, message) })
		timed(&library, sign)
	}
	n := rounds * round
	b.Report(Row{Name: fmt.Sprintf("`crypto/ed25519`, signing %d ready-made messages of %d bytes", n, len(message)), Usage: bare, Count: n})
	b.Report(Row{Name: "the library, signing as many " + name, Usage: library, Count: n, Base: bare, Against: "`crypto/ed25519`", Faster: 0.8})
}
