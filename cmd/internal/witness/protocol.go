package witness

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/chit/chit/internal/cosign"
)

// A Conflict says that a witness or a fleet log has seen a history that the log does not extend.
type Conflict string

func (c Conflict) Error() string { return string(c) }

func rolledBack(seen, size int64) Conflict {
	return Conflict(fmt.Sprintf("it has seen %d entries and the log has %d: the log was rolled back", seen, size))
}

func forked(seen int64) Conflict {
	return Conflict(fmt.Sprintf("the first %d entries are not the ones that it has seen: the log has forked", seen))
}

func witnessPeer(t Target) (peer, error) {
	w, err := cosign.ParseWitness(t.Key)
	if err != nil {
		return peer{}, err
	}
	return peer{
		name: w.Name(), file: w.File(), refusal: w.RefusalFile(),
		open: func(saved []byte) (cosign.Head, error) {
			c, err := w.Open(saved)
			return c.Head, err
		},
		publish: func(ctx context.Context, log *Log, from int64) ([]byte, error) {
			return addCheckpoint(ctx, t.URL, w, log, from)
		},
	}, nil
}

// addCheckpoint speaks c2sp.org/tlog-witness, starting from a guess at the
// size that the witness last saw, and gives the cosigned checkpoint.
func addCheckpoint(ctx context.Context, url string, w cosign.Witness, log *Log, seen int64) ([]byte, error) {
	for range attempts {
		request, err := log.request(seen)
		if err != nil {
			return nil, err
		}
		answer, err := Call(ctx, url, "add-checkpoint", request, cosign.MaxSize)
		if err != nil {
			return nil, err
		}
		switch answer.Status {
		case http.StatusOK:
			cosigned, err := w.Attach(log.signed, answer.Body)
			if err != nil {
				return nil, fmt.Errorf("its answer is no cosignature by the key that was given for it: %w", err)
			}
			return cosigned, nil
		case http.StatusConflict:
			seen, err = log.sizeNamed(answer, seen)
			if err != nil {
				return nil, err
			}
		case http.StatusUnprocessableEntity:
			if seen == 0 {
				return nil, answer.Err()
			}
			return nil, forked(seen)
		case http.StatusForbidden, http.StatusNotFound:
			return nil, log.notEnrolled(answer)
		default:
			return nil, answer.Err()
		}
	}
	return nil, errors.New("it kept naming other sizes; is a copy of this home publishing too?")
}

// sizeNamed reads a 409 answer to a request from the size sent, and gives the size to try next.
func (log *Log) sizeNamed(answer Answer, sent int64) (int64, error) {
	named, err := strconv.ParseInt(strings.TrimSpace(string(answer.Body)), 10, 64)
	switch {
	case sent == log.N && (err != nil || named == sent):
		// It has no quarrel with the size. This is how version 1.0.0 refuses another root at that size.
		return 0, forked(sent)
	case err != nil || named < 0:
		return 0, answer.Err()
	case named > log.N:
		return 0, rolledBack(named, log.N)
	}
	return named, nil
}

func (log *Log) request(seen int64) ([]byte, error) {
	proof, err := log.consistency(seen)
	request := fmt.Appendf(nil, "old %d\n", seen)
	for _, h := range proof {
		request = fmt.Appendln(request, h)
	}
	return append(append(request, '\n'), log.signed...), err
}

func (log *Log) notEnrolled(answer Answer) error {
	return fmt.Errorf("%w; check the URL, and that its operator has enrolled %s", answer.Err(), log.Key)
}

func fleetPeer(t Target) (peer, error) {
	key, err := cosign.ParseLogKey(t.Key)
	if err != nil {
		return peer{}, err
	}
	return peer{
		name: key.Origin, file: key.ProofFile(),
		open: func(saved []byte) (cosign.Head, error) {
			in, err := key.OpenProof(saved)
			return in.Head, err
		},
		publish: func(ctx context.Context, log *Log, _ int64) ([]byte, error) { return addEntry(ctx, t.URL, key, log) },
	}, nil
}

// addEntry puts the checkpoint in a fleet log, and gives the proof.
func addEntry(ctx context.Context, url string, fleet cosign.LogKey, log *Log) ([]byte, error) {
	answer, err := Call(ctx, url, "add", cosign.FormatEntry(log.Key, log.signed), cosign.MaxSize)
	switch {
	case err != nil:
		return nil, err
	case answer.Status == http.StatusForbidden || answer.Status == http.StatusNotFound:
		return nil, log.notEnrolled(answer)
	case answer.Status != http.StatusOK:
		return nil, answer.Err()
	}
	in, err := fleet.OpenProof(answer.Body)
	if err == nil && in.Entry != (cosign.Entry{Key: log.Key, Head: log.Head}) {
		err = errors.New("it is for another checkpoint")
	}
	if err != nil {
		return nil, fmt.Errorf("its proof does not hold: %w", err)
	}
	return answer.Body, nil
}
