package main

import (
	"context"
	"io/fs"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/chit/chit/internal/cosign"
)

// What one key may send to one server.
const (
	gateRate  = 10 // checkpoints a second
	gateBurst = 20
)

// An enrolledGate is an enrolled key, with its rate limits.
type enrolledGate struct {
	key cosign.LogKey

	mu      sync.Mutex
	largest int64
	// Old checkpoints are public, so anyone can send one again. They have a
	// rate limit of their own, and cannot use up the gate's.
	newer, older *rate.Limiter
}

func (m *enrolledGate) allow(size int64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if size <= m.largest {
		return m.older.Allow()
	}
	if !m.newer.Allow() {
		return false
	}
	m.largest = size
	return true
}

// A gateList is the gates file as last read, by the text of each key.
type gateList struct {
	dir     folder
	members atomic.Pointer[map[string]*enrolledGate]
	log     *slog.Logger

	mu   sync.Mutex
	read fs.FileInfo // nil if there was no file
}

func newGateList(dir folder, log *slog.Logger) (*gateList, error) {
	r := &gateList{dir: dir, log: log}
	r.members.Store(new(map[string]*enrolledGate))
	return r, r.load()
}

func (r *gateList) known(key string) *enrolledGate { return (*r.members.Load())[key] }

// find looks at the file again before it gives nil, so that a gate can publish as soon as it is enrolled.
func (r *gateList) find(key string) *enrolledGate {
	if m := r.known(key); m != nil {
		return m
	}
	r.refresh()
	return r.known(key)
}

func (r *gateList) size() int { return len(*r.members.Load()) }

// load shuts everyone out if the file is bad, since the edit may have been meant to remove a key.
func (r *gateList) load() error {
	r.read, _ = os.Stat(r.dir.path(gatesFile))
	list, _, err := r.dir.enrolments()
	members := make(map[string]*enrolledGate, len(list))
	for _, e := range list {
		text := e.key.String()
		members[text] = r.known(text)
		if members[text] == nil {
			members[text] = &enrolledGate{
				key: e.key, newer: rate.NewLimiter(gateRate, gateBurst), older: rate.NewLimiter(gateRate, gateBurst),
			}
		}
	}
	r.members.Store(&members)
	return err
}

func (r *gateList) changed() bool {
	now, _ := os.Stat(r.dir.path(gatesFile))
	if now == nil || r.read == nil {
		return now != r.read
	}
	return !os.SameFile(now, r.read) || now.Size() != r.read.Size() || now.Mode() != r.read.Mode() || !now.ModTime().Equal(r.read.ModTime())
}

func (r *gateList) refresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.changed() {
		return
	}
	if err := r.load(); err != nil {
		r.log.Error("every gate is refused until the list is fixed", "error", err)
	} else {
		r.log.Info("read the list of gates", "keys", r.size())
	}
}

// watch notices removed keys, until ctx ends.
func (r *gateList) watch(ctx context.Context) {
	for tick := time.Tick(250 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			r.refresh()
		}
	}
}
