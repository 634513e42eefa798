// Command floor is the least that a gate which records first must do. It signs each line of
// its input, appends it to a file, syncs that and echoes the line. It is a program of its own so that it starts as a bare one does.
//
//	floor FILE
package main

import (
	"bufio"
	"crypto/ed25519"
	"fmt"
	"log"
	"os"

	"github.com/chit/chit/internal/disk"
)

func main() {
	if err := echo(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func echo(path string) error {
	file, err := disk.Open(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND)
	if err != nil {
		return err
	}
	defer file.Close()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	in := bufio.NewScanner(os.Stdin)
	for in.Scan() {
		if _, err := fmt.Fprintf(file, "%s %x\n", in.Bytes(), ed25519.Sign(key, in.Bytes())); err != nil {
			return err
		}
		if err := file.SyncData(); err != nil {
			return err
		}
		if _, err := fmt.Printf("%s\n", in.Bytes()); err != nil {
			return err
		}
	}
	return in.Err()
}
