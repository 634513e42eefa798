// Package redact finds secrets in text and JSON, and puts [REDACTED:LABEL] in
// their place.
//
// A secret is known by its own shape (a provider's key, a JWT, a PEM block, a
// BIP 39 phrase, a URL with a password, a card number, an SSN) or by the name
// that it is given (password=…, "api_key": …). A value that looks made up is
// also taken near a word such as "password". Hashes, UUIDs, timestamps and
// prose pass unchanged. The work is linear in the input.
//
// This stops accidents, not an adversary: a secret that has been encoded, or
// that has no known shape and no telling name, is not found.
package redact

import "sync"

// A Mode says which secrets to look for.
type Mode uint8

const (
	// All looks for every kind of secret.
	All Mode = iota
	// Credentials leaves card numbers and SSNs alone.
	Credentials
	// Messages is Credentials for a program's own errors, in which "passphrase: EOF" gives a cause and not a value.
	Messages
)

// A label names a kind of secret in its replacement.
type label string

const (
	apiKey           label = "API_KEY"
	awsKey           label = "AWS_KEY"
	bearerToken      label = "BEARER_TOKEN"
	cardNumber       label = "CARD_NUMBER"
	connectionString label = "CONNECTION_STRING"
	hexSecret        label = "HEX_SECRET"
	jwt              label = "JWT"
	password         label = "PASSWORD"
	privateKey       label = "PRIVATE_KEY"
	secret           label = "SECRET"
	seedPhrase       label = "SEED_PHRASE"
	ssn              label = "SSN"
)

const marker = "[REDACTED:"

func (l label) appendTo(dst []byte) []byte {
	return append(append(append(dst, marker...), l...), ']')
}

// A span is where one secret lies.
type span struct {
	start, end int
	label      label
}

// Text gives s with its secrets replaced.
func Text(s string, mode Mode) string {
	sc := scanners.Get().(*scanner)
	defer sc.release()
	sc.decoded = append(sc.decoded[:0], s...)
	spans := sc.scan(sc.decoded, mode)
	if len(spans) == 0 {
		return s
	}
	return string(replace(nil, sc.decoded, spans))
}

func replace(dst, text []byte, spans []span) []byte {
	from := 0
	for _, s := range spans {
		dst = s.label.appendTo(append(dst, text[from:s.start]...))
		from = s.end
	}
	return append(dst, text[from:]...)
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func (s *scanner) release() {
	s.text = nil
	scanners.Put(s)
}
