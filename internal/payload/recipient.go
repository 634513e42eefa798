package payload

import (
	"bytes"
	"io"

	"filippo.io/age"
)

// A Recipient keeps one age message begun ahead of need, since its header
// takes two curve multiplications that a commit would otherwise wait for.
type Recipient struct {
	age.Recipient
	next chan *message
}

// ParseRecipient reads an X25519 recipient.
func ParseRecipient(text string) (*Recipient, error) {
	to, err := parseX25519Recipient(text)
	if err != nil {
		return nil, err
	}
	r := &Recipient{to, make(chan *message, 1)}
	go r.prepare()
	return r, nil
}

func (r *Recipient) prepare() { r.next <- newMessage(r.Recipient) }

// A message has its header written, under a file key that nothing else uses.
type message struct {
	sealed bytes.Buffer
	body   io.WriteCloser
	err    error
}

func newMessage(to age.Recipient) *message {
	m := new(message)
	m.body, m.err = age.Encrypt(&m.sealed, to)
	return m
}

// begin gives a message to one caller. Exactly one more is always ready or on its way.
func begin(to age.Recipient) *message {
	r, ahead := to.(*Recipient)
	if !ahead {
		return newMessage(to)
	}
	m := <-r.next
	go r.prepare()
	return m
}
