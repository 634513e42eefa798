package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/split"
)

const (
	preparedFormat    = "chit-prepared-transaction"
	awaitingSignature = "awaiting_signature"
	maxTxFile         = 1 << 20
)

// preparedFile is what `chit tx prepare` writes. Request is what the gate judges
// and the signer signs; Transaction and Review repeat it for a wallet and a person.
type preparedFile struct {
	Format      string            `json:"format"`
	Version     int               `json:"version"`
	Status      string            `json:"status"`
	Review      []string          `json:"review"`
	Transaction map[string]string `json:"transaction"`
	Fee         *evm.Fee          `json:"integrator_fee,omitzero"`
	Request     canon.Value       `json:"request"`
}

func newPreparedFile(r *evm.Request) (*preparedFile, error) {
	t, err := r.Transaction()
	if err != nil {
		return nil, err
	}
	p := &preparedFile{Format: preparedFormat, Version: 1, Status: awaitingSignature, Transaction: t.Wallet()}
	if p.Review, err = r.Review(); err != nil {
		return nil, err
	}
	p.Request, err = json.Marshal(r)
	return p, err
}

// readTxFile reads a prepared file, giving its request, or else a wallet's transaction.
func readTxFile(cmd *cobra.Command, path string) (r *evm.Request, d *evm.Draft, err error) {
	text, err := readTxText(cmd, path)
	if err != nil {
		return nil, nil, err
	}
	doc, err := canon.Parse(text)
	switch {
	case err != nil:
	case doc.Has("format"):
		r, err = parsePrepared(doc.Value())
	default:
		d, err = evm.ParseDraft(text)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, d, nil
}

func readTxText(cmd *cobra.Command, path string) ([]byte, error) {
	in := cmd.InOrStdin()
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		in = f
	}
	text, err := io.ReadAll(io.LimitReader(split.Text(in), maxTxFile+1))
	if len(text) > maxTxFile {
		return nil, fmt.Errorf("%s is larger than the 1 MiB allowed for a transaction", path)
	}
	return text, err
}

// parsePrepared refuses a file whose parts disagree: a wallet or a person would
// act on one transaction, and the guards would have judged another.
func parsePrepared(text canon.Value) (*evm.Request, error) {
	var given preparedFile
	if text.Decode(&given) != nil || given.Format != preparedFormat || given.Version != 1 {
		return nil, errors.New("it is not a prepared transaction that this version of chit can read")
	}
	r, err := evm.ParseRequest(given.Request)
	if err != nil {
		return nil, fmt.Errorf("request: %w", err)
	}
	want, err := newPreparedFile(r)
	if err != nil {
		return nil, fmt.Errorf("request: %w", err)
	}
	if !maps.Equal(given.Transaction, want.Transaction) || !slices.Equal(given.Review, want.Review) {
		return nil, errors.New("it was edited: its transaction or review is not that of its request; prepare it again")
	}
	return r, nil
}

func attachFlag(cmd *cobra.Command, paths *[]string) {
	cmd.Flags().StringArrayVar(paths, "attach", nil, "add the slippage guard, attestation or trigger in `FILE`; repeatable")
}

func attach(cmd *cobra.Command, r *evm.Request, paths []string) error {
	for _, path := range paths {
		text, err := readTxText(cmd, path)
		if err != nil {
			return err
		}
		if err := r.Attach(text); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// writeTxJSON writes a document to a file or, with no path, to stdout.
func writeTxJSON(cmd *cobra.Command, path string, v any) error {
	text, err := json.Marshal(v, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	if text = append(text, '\n'); path != "" {
		return homedir.WriteFile(path, text)
	}
	_, err = cmd.OutOrStdout().Write(text)
	return err
}
