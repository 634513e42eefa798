package main

import (
	"bufio"
	"bytes"
	stded "crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519"
	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519/extra/cache"
)

// The baselines are the least that a program built from libraries must do.
// They check no shape, id or result hash, and they trust their input's layout.
// Each prints how many of its lines failed.
func init() {
	program("stdlib", stdlib)                                             // FILE
	program("batch", func(args []string) { batch(args, true) })           // FILE
	program("batch-uncached", func(args []string) { batch(args, false) }) // FILE
	program("links", links)                                               // FILE
	program("sync", syncEach)                                             // FILE COUNT
}

// Baseline times stdlib, batch, batch-uncached or links on a file with so many bad lines.
func (b *Bench) Baseline(name, path string, bad int) Usage {
	u := b.Time(b.Program(name, path))
	if found := string(bytes.TrimSpace(b.Stdout())); found != strconv.Itoa(bad) {
		panic(fmt.Sprintf("%s found %s bad lines, not %d", name, found, bad))
	}
	return u
}

// Sync times one signature, one write and one fdatasync for each of n entries.
func (b *Bench) Sync(n int) Usage {
	return b.Time(b.Program("sync", b.Path("synced"), strconv.Itoa(n)))
}

// A block is up to 1,024 lines, and the line before them.
type block struct{ before, text []byte }

// eachBlock spreads a file's lines over all cores and prints the sum of what the workers return.
func eachBlock(path string, newWorker func() func(*block) (bad int)) {
	workers := runtime.GOMAXPROCS(0)
	full, spare := make(chan *block, workers), make(chan *block, 2*workers)
	for range cap(spare) {
		spare <- new(block)
	}
	var bad atomic.Int64
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			work := newWorker()
			for b := range full {
				bad.Add(int64(work(b)))
				spare <- b
			}
		})
	}
	lines := bufio.NewScanner(got(os.Open(path)))
	lines.Buffer(make([]byte, 256<<10), 16<<20)
	var last []byte
	for more := true; more; {
		b, start := <-spare, 0
		b.before, b.text = append(b.before[:0], last...), b.text[:0]
		for n := 0; n < 1024 && more; n++ {
			more = lines.Scan()
			if more {
				start, b.text = len(b.text), append(append(b.text, lines.Bytes()...), '\n')
			}
		}
		last = append(last[:0], b.text[start:]...)
		full <- b
	}
	must(lines.Err())
	close(full)
	group.Wait()
	fmt.Println(bad.Load())
}

// member finds a string member's `"name":"` and its text, which has no escapes.
func member(object []byte, opening string) (at int, text []byte) {
	at = bytes.LastIndex(object, []byte(opening))
	text = object[at+len(opening):]
	return at, text[:bytes.IndexByte(text, '"')]
}

// A signed is one receipt taken apart, in memory that the next one reuses.
type signed struct {
	message   jsontext.Value
	key       [32]byte
	signature [64]byte
}

func (s *signed) read(line []byte) {
	s.message = append(s.message[:0], line...)
	must(s.message.Canonicalize())
	_, key := member(s.message, `"public_key":"`)
	got(hex.Decode(s.key[:], key))
	at, signature := member(s.message, `"signature":"`)
	got(base64.RawURLEncoding.Decode(s.signature[:], signature))
	s.message = slices.Delete(s.message, at, at+len(`"signature":"",`)+len(signature))
}

func stdlib(args []string) {
	eachBlock(args[0], func() func(*block) int {
		var s signed
		return func(b *block) (bad int) {
			for line := range bytes.Lines(b.text) {
				s.read(line)
				if !stded.Verify(s.key[:], s.message, s.signature[:]) {
					bad++
				}
			}
			return bad
		}
	})
}

func batch(args []string, cached bool) {
	eachBlock(args[0], func() func(*block) int {
		var s signed
		verifier := ed25519.NewBatchVerifierWithCapacity(1024)
		keys := cache.NewVerifier(cache.NewLRUCache(1024))
		return func(b *block) (bad int) {
			verifier.Reset()
			if !cached {
				verifier.ForceNoPublicKeyExpansion()
			}
			for line := range bytes.Lines(b.text) {
				s.read(line)
				if cached {
					keys.Add(verifier, s.key[:], s.message, s.signature[:])
				} else {
					verifier.Add(s.key[:], s.message, s.signature[:])
				}
			}
			_, good := verifier.Verify(nil)
			for _, ok := range good {
				if !ok {
					bad++
				}
			}
			return bad
		}
	})
}

func links(args []string) {
	eachBlock(args[0], func() func(*block) int {
		var entry jsontext.Value
		var head, hash, sum []byte
		return func(b *block) (bad int) {
			head = append(head[:0], "genesis"...)
			if len(b.before) > 0 {
				_, last := member(b.before, `"hash":"`)
				head = append(head[:0], last...)
			}
			for line := range bytes.Lines(b.text) {
				entry = append(entry[:0], line...)
				must(entry.Canonicalize())
				if at := bytes.Index(entry[:64], []byte(`"commit":"`)); at >= 0 { // a chit log's signature, which no hash covers
					entry = slices.Delete(entry, at, at+len(`"commit":"",`)+86)
				}
				at, claimed := member(entry, `"hash":"`)
				hash = append(hash[:0], claimed...)
				entry = slices.Delete(entry, at, at+len(`"hash":"",`)+len(hash))
				_, previous := member(entry, `"previous_hash":"`)
				digest := sha256.Sum256(entry)
				sum = hex.AppendEncode(sum[:0], digest[:])
				if !bytes.Equal(sum, hash) || !bytes.Equal(previous, head) {
					bad++
				}
				head, hash = hash, head
			}
			return bad
		}
	})
}

func syncEach(args []string) {
	f, key := got(os.Create(args[0])), newSigner().private
	entry := []byte(randomText(450))
	for range got(strconv.Atoi(args[1])) {
		line := base64.RawURLEncoding.AppendEncode(entry, stded.Sign(key, entry))
		got(f.Write(append(line, '\n')))
		must(datasync(f))
	}
	must(f.Close())
}
