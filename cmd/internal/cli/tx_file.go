package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/tx"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/split"
)

const maxTxFile = 1 << 20

// readTxFile reads a prepared file, giving its request, or else a wallet's transaction.
func readTxFile(cmd *cobra.Command, path string) (r *evm.Request, d *tx.Draft, err error) {
	text, err := readTxText(cmd, path)
	if err != nil {
		return nil, nil, err
	}
	r, d, err = tx.Parse(text)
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
	text = append(text, '\n')
	if path != "" {
		return homedir.WriteFile(path, text)
	}
	_, err = cmd.OutOrStdout().Write(text)
	return err
}
