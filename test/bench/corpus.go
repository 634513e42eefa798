package main

import (
	"bufio"
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/google/uuid"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/pipe"
	"github.com/chit/chit/internal/sig"
)

const corpusStart = 1767225600000

type corpusSigner struct {
	private ed25519.PrivateKey
	public  identity.Key
}

func newSigner() corpusSigner {
	public, private, err := ed25519.GenerateKey(nil)
	must(err)
	return corpusSigner{private, identity.Key(public)}
}

// randomText is n bytes of words that need no escapes in JSON.
func randomText(n int) string {
	const letters = "abcdefghijklmnopqrstuvwxyz      "
	text := make([]byte, n)
	for i := range text {
		text[i] = letters[rand.IntN(len(letters))]
	}
	return string(text)
}

// receipt is about 830 bytes, with its members in the order that Motebit writes them, not sorted.
func (s corpusSigner) receipt(i int, bad bool) []byte {
	result := randomText(100) + "\n“" + randomText(60+rand.IntN(80)) + "”"
	text := fmt.Appendf(nil, `{"task_id":"%s","motebit_id":"%s","public_key":"%s","device_id":"%s","submitted_at":%d,"completed_at":%d,`+
		`"status":"completed","result":%s,"tools_used":["web_search"],"memories_formed":%d,"prompt_hash":"%x","result_hash":"%x","suite":"%s"}`,
		uuid.New(), s.public.SovereignID(), s.public, randomText(8), corpusStart+i*1000, corpusStart+i*1000+rand.IntN(900),
		canon.String(result), rand.IntN(4), sha256.Sum256([]byte(randomText(16))), sha256.Sum256([]byte(result)), sig.SuiteB64)
	message := got(canon.Parse(text)).Value()
	if bad {
		message = message[1:]
	}
	return fmt.Appendf(text[:len(text)-1], `,"signature":"%s"}`, got(sig.Sign(s.private, message)).B64())
}

func writeFile(path string, fill func(*bufio.Writer)) {
	f := got(os.Create(path))
	w := bufio.NewWriterSize(f, 1<<20)
	fill(w)
	must(w.Flush())
	must(f.Close())
}

// writeReceipts writes n receipts as JSON Lines, from so many signers or, if that
// is 0, each from a new one. It spoils the signatures of the lines listed in bad, from 1.
func writeReceipts(path string, n, signers int, bad ...int) {
	keys := make([]corpusSigner, signers)
	for i := range keys {
		keys[i] = newSigner()
	}
	type part struct {
		from int
		text []byte
	}
	const size = 256
	parts := func(yield func(*part) bool) {
		for from := 0; from < n && yield(&part{from: from}); {
			from += size
		}
	}
	sign := func(p *part) {
		for i := p.from; i < min(n, p.from+size); i++ {
			var s corpusSigner
			if signers == 0 {
				s = newSigner()
			} else {
				s = keys[rand.IntN(signers)]
			}
			_, spoil := slices.BinarySearch(bad, i+1)
			p.text = append(append(p.text, s.receipt(i, spoil)...), '\n')
		}
	}
	writeFile(path, func(w *bufio.Writer) {
		for p := range pipe.Ordered(parts, func() func(*part) { return sign }) {
			got(w.Write(p.text))
		}
	})
}

// writeChain writes a Motebit audit chain of n entries of about 450 bytes as JSON Lines.
func writeChain(path string, n int) (head string) {
	head, actor := "genesis", uuid.New()
	var parser canon.Parser
	var text []byte
	writeFile(path, func(w *bufio.Writer) {
		for i := range n {
			text = fmt.Appendf(text[:0], `{"entry_id":"%016x%016x","timestamp":%d,"event_type":"tool_call","actor_id":"%s",`+
				`"data":{"tool":"web_search","allowed":true,"risk":%d,"args":{"query":"%s","limit":%d}},"previous_hash":"%s"}`,
				rand.Uint64(), rand.Uint64(), corpusStart+i, actor, rand.IntN(5), randomText(40+rand.IntN(40)), rand.IntN(100), head)
			head = fmt.Sprintf("%x", sha256.Sum256(got(parser.Parse(text)).Value()))
			got(fmt.Fprintf(w, `%s,"hash":"%s"}`+"\n", text[:len(text)-1], head))
		}
	})
	return head
}
