package custody

import (
	"bytes"
	"errors"
	"slices"

	"golang.org/x/text/unicode/norm"
)

// composed is the form in which a passphrase seals. Keyboards differ on whether "é" is one character or two.
func composed(passphrase Secret) Secret { return NewSecret(norm.NFC.Bytes(passphrase.Reveal())) }

// trySpellings calls open with each form in which a passphrase may have sealed something, until one is not wrong.
func trySpellings[T any](passphrase Secret, open func(Secret) (T, error)) (opened T, err error) {
	typed := passphrase.Reveal()
	spellings := [][]byte{norm.NFC.Bytes(typed), typed, norm.NFD.Bytes(typed)}
	for _, spelling := range slices.CompactFunc(spellings, bytes.Equal) {
		opened, err = open(NewSecret(spelling))
		if !errors.Is(err, ErrPassphrase) {
			break
		}
	}
	return opened, err
}
