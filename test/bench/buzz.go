package main

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/btcsuite/btcd/btcec/v2"
	"github.com/btcsuite/btcd/btcec/v2/schnorr"
	"github.com/google/uuid"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/oracle"
	"github.com/chit/chit/internal/printable"
)

func init() {
	suite("buzz-chains", buzzChains)
	suite("buzz-events", buzzEvents)
}

// buzzChains gives each chain kind at least as many bytes as links gets.
func buzzChains(b *Bench) {
	n, path := b.N(500_000), b.Path("chain.jsonl")
	writeChain(path, n)
	size, base := got(os.Stat(path)).Size(), b.Baseline("links", path, 0)
	b.Report(Row{Name: fmt.Sprintf("*links*, a chain of %d MiB", size>>20), Usage: base, Count: n})
	row := func(name string, next func(w *bufio.Writer, seq int) (head string)) {
		var head string
		count := 0
		writeFile(path, func(w *bufio.Writer) {
			for ; got(os.Stat(path)).Size() < size; must(w.Flush()) {
				for range 64 {
					count++
					head = next(w, count)
				}
			}
		})
		b.Report(Row{
			Name: "`chit verify`, as many bytes of " + name, Usage: b.Time(b.Chit("verify", "--head", head, path)), Count: count,
			Base: base, Against: "*links*", Faster: 1, MaxMiB: verifyMiB,
		})
	}
	row("Oracle's audit log", oracleEntries())
	row("Buzz's audit chain", buzzRows())
}

func oracleEntries() func(*bufio.Writer, int) string {
	var last *oracle.LogEntry
	return func(w *bufio.Writer, seq int) string {
		e := &oracle.LogEntry{
			Stream: "oracle-exec", Action: "exec.prepare", Actor: new(fmt.Sprintf("0x%040x", 1)), ObjectID: new(uuid.NewString()),
			Detail: canon.Value(fmt.Sprintf(`{"value":"%d","chainId":8453,"note":"%s"}`, rand.Uint64(), randomText(20+rand.IntN(40)))),
		}
		must(e.Follow(last, time.UnixMilli(corpusStart+int64(seq))))
		must(printable.JSON(w, e))
		last = e
		return e.Hash
	}
}

func buzzRows() func(*bufio.Writer, int) string {
	community, actor := uuid.New(), sha256.Sum256(nil)
	var head [32]byte
	previous := "null"
	return func(w *bufio.Writer, seq int) string {
		at := time.UnixMicro(corpusStart*1000 + int64(seq)*1000 + 1).UTC().Format("2006-01-02T15:04:05.000000")
		object := uuid.NewString()
		detail := fmt.Sprintf(`{"channel_id":null,"event_kind":%d}`, rand.IntN(40000))
		head = sha256.Sum256(slices.Concat(community[:], binary.BigEndian.AppendUint64(nil, uint64(seq)),
			[]byte(at+"+00:00event_created\x01"), actor[:], []byte("\x01"+object+detail), head[:]))
		got(fmt.Fprintf(w, `{"community_id":"%s","seq":%d,"hash":"%x","prev_hash":%s,"action":"event_created","actor_pubkey":"%x",`+
			`"object_id":"%s","detail":%s,"created_at":"%sZ"}`+"\n", community, seq, head, previous, actor, object, detail, at))
		previous = fmt.Sprintf(`"%x"`, head)
		return hex.EncodeToString(head[:])
	}
}

func buzzEvents(b *Bench) {
	n, path := b.N(10_000), b.Path("events.jsonl")
	owner := got(btcec.NewPrivateKey())
	agent := got(btcec.NewPrivateKey())
	sign := func(key *btcec.PrivateKey, hash [32]byte) []byte {
		return got(schnorr.Sign(key, hash[:], schnorr.FastSign())).Serialize()
	}
	author := schnorr.SerializePubKey(agent.PubKey())
	tags := fmt.Sprintf(`[["auth","%x","kind=9","%x"]]`, schnorr.SerializePubKey(owner.PubKey()),
		sign(owner, sha256.Sum256(fmt.Appendf(nil, "nostr:agent-auth:%x:kind=9", author))))
	writeFile(path, func(w *bufio.Writer) {
		for i := range n {
			at, content := corpusStart/1000+i, randomText(200)
			id := sha256.Sum256(fmt.Appendf(nil, `[0,"%x",%d,9,%s,"%s"]`, author, at, tags, content))
			got(fmt.Fprintf(w, `{"id":"%x","pubkey":"%x","created_at":%d,"kind":9,"tags":%s,"content":"%s","sig":"%x"}`+"\n",
				id, author, at, tags, content, sign(agent, id)))
		}
	})
	b.Report(Row{
		Name: fmt.Sprintf("`chit verify`, %d attested Nostr events", n), Usage: b.Time(b.Chit("verify", path)), Count: n, MaxMiB: verifyMiB,
	})
}
