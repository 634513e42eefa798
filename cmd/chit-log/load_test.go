//go:build unix

package main

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/must"
)

// loadUntil has each gate publish to the servers in turn for as long as script
// runs, and gives every acknowledgement. The script's argument waits for more of those.
func loadUntil(t *testing.T, l testLog, gates []simGate, servers []process, script func(acked func(more int))) []cosign.Inclusion {
	var mu sync.Mutex
	var acks []cosign.Inclusion
	count := func() int {
		mu.Lock()
		defer mu.Unlock()
		return len(acks)
	}
	ctx, stop := context.WithCancel(t.Context())
	var all sync.WaitGroup
	defer all.Wait()
	defer stop()
	for i, g := range gates {
		all.Go(func() {
			// Staggered, so that some are always between being taken and being published.
			time.Sleep(time.Duration(i) * time.Second / time.Duration(len(gates)))
			for size := 1; ctx.Err() == nil; size++ {
				r, err := servers[(i+size)%len(servers)].add(g.entry(size, ""))
				if err != nil || r.status != http.StatusOK {
					time.Sleep(50 * time.Millisecond)
					continue
				}
				in, err := l.key.OpenProof(r.body)
				if err != nil || in.Key != g.key || in.N != int64(size) {
					t.Errorf("a bad acknowledgement: %+v, %v", in, err)
				}
				mu.Lock()
				acks = append(acks, in)
				mu.Unlock()
			}
		})
	}
	script(func(more int) {
		goal := count() + more
		must.Eventually(t, "acknowledgements", func() error {
			if n := count(); n < goal {
				return fmt.Errorf("%d of %d", n, goal)
			}
			return nil
		})
	})
	stop()
	all.Wait()
	return acks
}

// holds requires every acknowledged entry at its index, and every checkpoint ever given out to be of this one tree.
func (l testLog) holds(t *testing.T, url string, acks []cosign.Inclusion) {
	var earlier []cosign.Head
	for _, in := range acks {
		earlier = append(earlier, in.Fleet)
	}
	got, err := readFleetLog(t.Context(), source(url), l.key, earlier, func(int) {})
	must.Do(t, err)
	if len(got.Errors) > 0 {
		t.Fatal(got.Errors)
	}
	at := map[int64]cosign.Entry{}
	for origin, h := range got.gates {
		for _, c := range h.claims {
			at[c.index] = cosign.Entry{Key: h.keys[c.key], Head: cosign.Head{Origin: origin, Tree: c.Tree}}
		}
	}
	for _, in := range acks {
		if at[in.Index] != in.Entry {
			t.Fatalf("entry %d was acknowledged and is not in the log", in.Index)
		}
	}
	t.Logf("%d acknowledged, %d in the log", len(acks), got.head.N)
}
