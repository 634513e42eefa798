//go:build unix

package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/transparency-dev/tessera"

	"github.com/chit/chit/internal/must"
)

var (
	benchGates  = flag.Int("gates", 1000, "how many gates the benchmarks simulate")
	benchRounds = flag.Int("rounds", 30, "how many checkpoints each of them publishes")
)

// publishAll times gates that each publish their next checkpoint as soon as
// the last is acknowledged. The checkpoints are signed beforehand.
func publishAll(b *testing.B, gates []simGate, publish func(gate int, entry []byte) error) {
	entries := make([][][]byte, len(gates))
	for i, g := range gates {
		for size := range *benchRounds {
			entries[i] = append(entries[i], g.entry(size+1, ""))
		}
	}
	var all sync.WaitGroup
	start := time.Now()
	for gate, own := range entries {
		all.Go(func() {
			for _, entry := range own {
				if err := publish(gate, entry); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	all.Wait()
	b.ReportMetric(float64(len(gates)**benchRounds)/time.Since(start).Seconds(), "entries/s")
}

// bare runs Tessera on disk in this process, with chit-log's pace and nothing
// else of it: no HTTP, signature check, check for repeats or proof.
func bare(b *testing.B, await bool) {
	must.Do(b, quietTessera())
	l := newLog(b)
	signer, _, err := l.dir.key()
	must.Do(b, err)
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	disk, err := l.dir.backend(ctx)
	must.Do(b, err)
	appender, flush, reader, err := tessera.NewAppender(ctx, disk.driver, disk.options(signer))
	must.Do(b, err)
	awaiter := tessera.NewPublicationAwaiter(ctx, reader.ReadCheckpoint, disk.poll)
	publishAll(b, newGates(b, *benchGates), func(_ int, entry []byte) (err error) {
		if added := appender.Add(ctx, tessera.NewEntry(entry)); await {
			_, _, err = awaiter.Await(ctx, added)
		} else {
			_, err = added()
		}
		return err
	})
	must.Do(b, flush(ctx))
}

// BenchmarkTessera waits, as chit-log does, until a checkpoint covers each entry.
func BenchmarkTessera(b *testing.B) { bare(b, true) }

// BenchmarkTesseraIndexOnly waits for an index alone, from which no proof can yet be made.
func BenchmarkTesseraIndexOnly(b *testing.B) { bare(b, false) }

// BenchmarkChitLog runs the real server, with its defaults, over loopback.
func BenchmarkChitLog(b *testing.B) {
	gates := newGates(b, *benchGates)
	l := newLog(b, gates...)
	p := l.start(b)
	// The gates share the server's cores here, so each is a bare connection, which costs less than an http.Client.
	links := make([]*bufio.ReadWriter, len(gates))
	for i := range links {
		conn, err := net.Dial("tcp", strings.TrimPrefix(p.url, "http://"))
		must.Do(b, err)
		defer conn.Close()
		links[i] = bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn))
	}
	publishAll(b, gates, func(gate int, entry []byte) error {
		link := links[gate]
		fmt.Fprintf(link, "POST /add HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", len(entry), entry)
		if err := link.Flush(); err != nil {
			return err
		}
		r, err := http.ReadResponse(link.Reader, nil)
		if err != nil {
			return err
		}
		err = r.Body.Close()
		if r.StatusCode != http.StatusOK { // closing reads the proof
			return errors.New(r.Status)
		}
		return err
	})
	total := len(gates) * *benchRounds
	if head, err := l.key.Open(p.get(b, 200, "/checkpoint")); err != nil || head.N != int64(total) {
		b.Fatalf("the log has %d of %d entries: %v", head.N, total, err)
	}
	must.Do(b, p.Process.Signal(syscall.SIGTERM))
	must.Do(b, p.Wait())
	b.ReportMetric(float64(p.ProcessState.UserTime()+p.ProcessState.SystemTime())/float64(total), "server-ns/entry")
}
