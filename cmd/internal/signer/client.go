package signer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/internal/loopback"
)

const (
	statusPath = "/v1/status"
	sendPath   = "/v1/send"
	// sendWait covers four waits for the log's lock and seven for the node.
	sendWait = 90 * time.Second
	maxReply = 4 << 20
)

// Report asks the running signer about itself.
func (s Store) Report(ctx context.Context) (*Report, error) {
	report := new(Report)
	return report, s.exchange(ctx, http.MethodGet, statusPath, nil, report)
}

// Send hands a request to the running signer.
func (s Store) Send(ctx context.Context, r *evm.Request) (*Outcome, error) {
	body, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	outcome := new(Outcome)
	err = s.exchange(ctx, http.MethodPost, sendPath, body, outcome)
	for cause, reason := range map[error]string{ErrNotSetUp: "no_signer", ErrLocked: "signer_locked", ErrNotServing: "signer_not_serving"} {
		if errors.Is(err, cause) {
			return &Outcome{Status: Refused, Reason: reason, Message: cause.Error() + s.triedBefore(r)}, nil
		}
	}
	return outcome, err
}

// triedBefore keeps a refusal from being read as "never paid".
func (s Store) triedBefore(r *evm.Request) string {
	if j, err := s.journal(r); err == nil && len(j.Tries) == 0 {
		return ""
	}
	return ". An earlier try may have gone out: see `chit tx list --rpc URL`"
}

func (s Store) exchange(ctx context.Context, method, path string, body []byte, into any) error {
	switch {
	case !s.HasKey():
		return ErrNotSetUp
	case s.UnlockID() == "":
		return ErrLocked
	}
	session, err := s.Session()
	if err != nil {
		return err
	}
	if time.Now().UnixMilli() >= session.ExpiresAt {
		return ErrNotServing
	}
	client, base, err := loopback.Client(session.Addr)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sendWait)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, base+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+session.Token)
	request.Header.Set("Content-Type", "application/json")
	reply, err := client.Do(request)
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return ErrNotServing
	} else if err != nil {
		return fmt.Errorf("the signer gave no answer, so the outcome is not known; send the same file again, which never pays twice: %w", err)
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusOK {
		return json.UnmarshalRead(io.LimitReader(reply.Body, maxReply), into)
	}
	var refusal serve.Error
	_ = json.UnmarshalRead(io.LimitReader(reply.Body, maxReply), &refusal) // the status will do
	return fmt.Errorf("the signer answered %s: %s", reply.Status, refusal.Message)
}
