package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/mod/sumdb/note"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/split"
)

// A folder holds what one server needs. Servers that share a log have copies of one folder.
type folder string

const (
	keyFile   = "private.key"
	gatesFile = "gates.txt"
	s3File    = "s3.json"
	tilesDir  = "tiles"
)

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// create makes the log's key, and never replaces one.
func (f folder) create(origin string) error {
	private, public, err := note.GenerateKey(rand.Reader, origin)
	if err != nil {
		return err
	}
	if _, err := cosign.ParseLogKey(public); err != nil || printable.Safe(origin) != origin || strings.Contains(origin, "://") {
		return errors.New("--origin names the log, as in log.example.com/fleet: at most 255 bytes, with no scheme, space or +")
	}
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(f.path(keyFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already holds a log; `chit-log key %s` prints its key", f, printable.ShellWord(string(f)))
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, private)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return disk.SyncDir(string(f))
}

// key reads the log's signing key, and gives its public half too.
func (f folder) key() (note.Signer, cosign.LogKey, error) {
	data, err := split.ReadFile(f.path(keyFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, cosign.LogKey{}, fmt.Errorf("%s has no %s; make a log with `chit-log init`", f, keyFile)
	} else if err != nil {
		return nil, cosign.LogKey{}, err
	}
	text := strings.TrimSpace(string(data))
	signer, err := note.NewSigner(text)
	if err != nil {
		return nil, cosign.LogKey{}, fmt.Errorf("%s is not a signed-note private key", f.path(keyFile))
	}
	// Package note hides the public half: PRIVATE+KEY+NAME+ID+base64(type, seed).
	typed, err := base64.StdEncoding.DecodeString(strings.SplitN(text, "+", 5)[4])
	if err != nil {
		return nil, cosign.LogKey{}, err
	}
	public, err := sig.KeyOf(ed25519.NewKeyFromSeed(typed[1:]))
	return signer, cosign.LogKey{Origin: signer.Name(), Public: public}, err
}

func (f folder) printKey(cmd *cobra.Command, asJSON bool) error {
	_, key, err := f.key()
	if err != nil {
		return err
	}
	return ui.Print(cmd, asJSON, map[string]string{"origin": key.Origin, "key": key.String()}, key.String())
}

func initCommand() *cobra.Command {
	var origin string
	var asJSON bool
	cmd := &cobra.Command{
		Use: "init DIR --origin NAME", Short: "Make a fleet log, and print the key that gates and auditors check it with",
		Example: "  chit-log init fleet --origin log.example.com/fleet", Args: takes(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := folder(args[0])
			if err := dir.create(origin); err != nil {
				return err
			}
			ui.Say(cmd, "the signing key is in %s; back it up, and keep it private", dir.path(keyFile))
			return dir.printKey(cmd, asJSON)
		},
	}
	cmd.Flags().StringVar(&origin, "origin", "", "the log's `NAME`, best its URL without the scheme")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func keyCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "key DIR", Short: "Print the log's verifier key", Example: "  chit-log key fleet", Args: takes(1),
		RunE: func(cmd *cobra.Command, args []string) error { return folder(args[0]).printKey(cmd, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
