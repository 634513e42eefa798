package identity_test

import (
	"crypto/ed25519"
	"fmt"
	"log"
	"time"

	"github.com/chit/chit/identity"
)

// An identity keeps its id when it moves to a new key.
func Example() {
	firstPublic, first, _ := ed25519.GenerateKey(nil)
	_, second, _ := ed25519.GenerateKey(nil)

	file := identity.New(identity.Key(firstPublic), "Acme Treasury", time.Now())
	if err := file.Rotate(first, second, "scheduled", time.Now()); err != nil {
		log.Fatal(err)
	}
	text, err := file.Sign(second)
	if err != nil {
		log.Fatal(err)
	}

	read, err := identity.Parse(text)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(read.ID == identity.Key(firstPublic).SovereignID(), len(read.Windows()), "keys")
	// Output: true 2 keys
}

func ExampleVerifyToken() {
	public, private, _ := ed25519.GenerateKey(nil)
	text, err := identity.SignToken(private, identity.Token{Audience: "task:submit"})
	if err != nil {
		log.Fatal(err)
	}

	// The server knows the client's key and id.
	key := identity.Key(public)
	for _, audience := range []string{"task:submit", "admin"} {
		_, err := identity.VerifyToken(text, []identity.Key{key}, key.SovereignID(), audience, time.Now())
		fmt.Println(audience, err)
	}
	// Output:
	// task:submit <nil>
	// admin it is for "task:submit", not "admin"
}
