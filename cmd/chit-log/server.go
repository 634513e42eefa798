package main

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/transparency-dev/tessera"
	"golang.org/x/time/rate"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/internal/cosign"
)

const (
	plainText  = "text/plain; charset=utf-8"
	addTimeout = 20 * time.Second
	maxReads   = 256 // under way at once
)

// A server answers gates and auditors. It needs no guard against web pages:
// all that it serves is public, and all that it takes is signed.
type server struct {
	store  *store
	gates  *gateList
	prover *prover
	log    *slog.Logger
	// adds and reads hold a token for each request under way.
	adds, reads chan struct{}
	errorLimit  rate.Sometimes
}

func newServer(store *store, gates *gateList, maxPending int, log *slog.Logger) http.Handler {
	s := &server{
		store: store, gates: gates, prover: &prover{store: store}, log: log,
		adds: make(chan struct{}, maxPending), reads: make(chan struct{}, maxReads),
		errorLimit: rate.Sometimes{Interval: time.Second},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /add", s.add)
	mux.HandleFunc("GET /checkpoint", s.reading(s.getCheckpoint))
	mux.HandleFunc("GET /tile/{level}/{index...}", s.reading(s.getTile))
	return http.MaxBytesHandler(mux, cosign.MaxEntrySize)
}

func (s *server) reading(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		admit(w, s.reads, func() { next(w, r) })
	}
}

// admit runs work if there is room for it now. Nothing queues.
func admit(w http.ResponseWriter, room chan struct{}, work func()) {
	select {
	case room <- struct{}{}:
		defer func() { <-room }()
		work()
	default:
		pushBack(w, errOverloaded())
	}
}

func errOverloaded() error {
	return serve.Errorf(http.StatusServiceUnavailable, "overloaded", "the log has all the work that it can take; try again")
}

func (s *server) add(w http.ResponseWriter, r *http.Request) {
	entry, err := serve.Body(r)
	if err != nil {
		serve.Fail(w, err)
		return
	}
	key, _, err := cosign.SplitEntry(entry)
	if err != nil {
		serve.Fail(w, serve.BadRequest("%v", err))
		return
	}
	gate := s.gates.find(key)
	if gate == nil {
		serve.Fail(w, serve.Errorf(http.StatusForbidden, "not-enrolled", "that key is not enrolled in this log"))
		return
	}
	admit(w, s.adds, func() { s.record(w, r, gate, entry) })
}

// record takes a checkpoint even if it contradicts an earlier one: that is the evidence.
func (s *server) record(w http.ResponseWriter, r *http.Request, gate *enrolledGate, entry []byte) {
	opened, err := gate.key.OpenEntry(entry)
	if err != nil {
		serve.Fail(w, serve.Errorf(http.StatusForbidden, "bad-checkpoint", "%v", err))
		return
	}
	if !gate.allow(opened.N) {
		pushBack(w, serve.Errorf(http.StatusTooManyRequests, "rate-limited", "a gate may publish %d checkpoints a second", gateRate))
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), addTimeout)
	defer cancel()
	index, signed, err := s.store.add(ctx, entry)
	var proof []byte
	if err == nil {
		proof, err = s.prover.prove(ctx, entry, index, signed)
	}
	switch {
	case errors.Is(err, tessera.ErrPushback):
		pushBack(w, errOverloaded())
	case err != nil:
		s.unavailable(w, r, err)
	default:
		reply(w, plainText, "no-store", proof)
	}
}

// unavailable tells the operator why storage failed, and the client only that it did.
func (s *server) unavailable(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() == nil {
		s.errorLimit.Do(func() { s.log.Error("storage failed", "error", err) })
	}
	pushBack(w, serve.Errorf(http.StatusServiceUnavailable, "storage-failed", "the log's storage failed; try again"))
}

func pushBack(w http.ResponseWriter, refusal error) {
	w.Header().Set("Retry-After", "1")
	serve.Fail(w, refusal)
}

func reply(w http.ResponseWriter, contentType, cache string, body []byte) {
	header := w.Header()
	header.Set("Content-Type", contentType)
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("Cache-Control", cache)
	header.Set("X-Content-Type-Options", "nosniff")
	_, _ = w.Write(body) // the client has gone
}
