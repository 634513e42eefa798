package home

import (
	"fmt"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/internal/canon"
)

// messageVersion numbers the requests and answers that pass between two machines.
const messageVersion = 1

// parseMessage reads what another machine wrote, which must have the given members. The name is for errors.
func parseMessage[T any](name string, text []byte, members ...string) (*T, error) {
	doc, err := canon.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not JSON: %w", name, err)
	}
	for _, member := range members {
		if doc.Get(member).Missing() {
			return nil, fmt.Errorf("%s lacks %s, so it is not the file that this step takes; see --help", name, member)
		}
	}
	if doc.Has("version") && doc.Int("version") != messageVersion {
		return nil, fmt.Errorf("%s is from another version of chit", name)
	}
	message := new(T)
	if err := doc.Value().Decode(message); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return message, nil
}

// savePending keeps the secret of a request until its answer comes.
func (h *Home) savePending(name string, secret custody.Secret) error {
	passphrase, err := h.passphrase(Prompt{Name: "owner's passphrase for this home", New: true})
	if err != nil {
		return err
	}
	return custody.Pending{Dir: h.Dir, Name: name}.Save(passphrase, secret)
}

// A pendingRequest is a request that this home made, with its secret and the passphrase that opened it.
type pendingRequest struct {
	custody.Pending
	secret, passphrase custody.Secret
}

func (h *Home) openPending(name string) (*pendingRequest, error) {
	passphrase, err := h.passphrase(Prompt{Name: "passphrase that you gave for the request"})
	if err != nil {
		return nil, err
	}
	pending := custody.Pending{Dir: h.Dir, Name: name}
	secret, err := pending.Open(passphrase)
	if err != nil {
		return nil, err
	}
	return &pendingRequest{Pending: pending, secret: secret, passphrase: passphrase}, nil
}

func (h *Home) deletePending(request *pendingRequest) error {
	if err := request.Delete(); err != nil {
		return fmt.Errorf("the change is in force, but deleting the request's secret failed: %w", err)
	}
	return nil
}
