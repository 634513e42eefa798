package home

import (
	"context"
	"errors"

	"github.com/chit/chit/cmd/internal/custody"
)

// A PairRequest goes from a new device to one that has the owner's key.
type PairRequest struct {
	Version int `json:"version"`
	custody.Offer
}

// A PairAnswer is Motebit's key transfer, with the identity file that a rotated key needs.
type PairAnswer struct {
	Version int `json:"version"`
	custody.Transfer
	Code     string `json:"pairing_code"`
	Identity string `json:"identity"`
}

// ParsePairRequest reads a request. The name is for errors.
func ParsePairRequest(name string, text []byte) (*PairRequest, error) {
	return parseMessage[PairRequest](name, text, "version", "x25519_pubkey")
}

// ParsePairAnswer reads an answer. The name is for errors.
func ParsePairAnswer(name string, text []byte) (*PairAnswer, error) {
	return parseMessage[PairAnswer](name, text, "version", "encrypted_seed", "pairing_code", "identity")
}

// Owner is the identity that the answer carries, without its key.
func (a *PairAnswer) Owner() (*Principal, error) {
	return parseIdentity("the identity in the answer", []byte(a.Identity))
}

// RequestPairing starts pairing on the new device. A person carries the request's Code to the other one.
func (h *Home) RequestPairing() (*PairRequest, error) {
	offer, secret, err := custody.NewOffer()
	if err != nil {
		return nil, err
	}
	if err := h.savePending(offer.Code(), secret); err != nil {
		return nil, err
	}
	return &PairRequest{Version: messageVersion, Offer: offer}, nil
}

// AnswerPairing encrypts the owner's key to the device that made the request, if the typed code is that device's.
func (h *Home) AnswerPairing(ctx context.Context, request *PairRequest, code string) (*PairAnswer, error) {
	if !request.HasCode(code) {
		return nil, errors.New("that is not this request's code: it is mistyped, or the request was replaced on its way; nothing was sent")
	}
	owner, err := h.Unlock(ctx)
	if err != nil {
		return nil, err
	}
	transfer, err := owner.Key.Send(request.Offer)
	if err != nil {
		return nil, err
	}
	return &PairAnswer{Version: messageVersion, Transfer: transfer, Code: request.Code(), Identity: string(owner.Text)}, nil
}

// FinishPairing installs the owner's key on the device that made the request.
func (h *Home) FinishPairing(ctx context.Context, answer *PairAnswer, setup Setup) error {
	owner, err := answer.Owner()
	if err != nil {
		return err
	}
	pending, err := h.openPending(answer.Code)
	if err != nil {
		return err
	}
	owner.Key, err = answer.Open(pending.secret, answer.Code)
	if err != nil {
		return err
	}
	if err := h.installOwner(ctx, owner, pending.passphrase, setup); err != nil {
		return err
	}
	return h.deletePending(pending)
}
