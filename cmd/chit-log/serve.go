package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/cmd/internal/ui"
)

const defaultMaxPending = 8192

func serveCommand() *cobra.Command {
	var addr string
	var maxPending int
	cmd := &cobra.Command{
		Use: "serve DIR", Short: "Take checkpoints from enrolled gates, and serve the log as tiles",
		Long: `Serve the log in DIR over HTTP, and print its URL once it is ready. The log is kept
in DIR/tiles, or in S3 and MySQL if there is a DIR/s3.json; several servers may
then share it.`,
		Example: "  chit-log serve fleet\n  chit-log serve fleet --listen 10.0.0.5:7390", Args: takes(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if maxPending < 1 || maxPending > 1<<20 {
				return errors.New("--max-pending is from 1 to 1048576")
			}
			ctx, stop := ui.UntilInterrupted(cmd)
			defer stop()
			l, err := listen(ctx, addr)
			if err != nil {
				return err
			}
			defer l.Close()
			log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			if err := quietTessera(); err != nil {
				return err
			}
			return folder(args[0]).serve(ctx, l, maxPending, log, func() { fmt.Fprintln(cmd.OutOrStdout(), serve.Addr(l)) })
		},
	}
	cmd.Flags().StringVar(&addr, "listen", "127.0.0.1:7390", "the `HOST:PORT` to listen on; with no host, loopback")
	cmd.Flags().IntVar(&maxPending, "max-pending", defaultMaxPending, "turn checkpoints away while `N` are waiting to be published")
	return cmd
}

// quietTessera keeps its warnings and errors, and drops its routine messages.
func quietTessera() error {
	var settings flag.FlagSet
	klog.InitFlags(&settings)
	klog.SetOutput(io.Discard)
	return errors.Join(settings.Set("logtostderr", "false"), settings.Set("stderrthreshold", "WARNING"))
}

// listen uses loopback unless the address names a host.
func listen(ctx context.Context, addr string) (net.Listener, error) {
	if !strings.Contains(addr, ":") {
		addr = ":" + addr
	}
	if strings.HasPrefix(addr, ":") {
		addr = "127.0.0.1" + addr
	}
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen HOST:PORT", err)
	}
	return l, nil
}

// serve answers on l until ctx ends, and then publishes what it has taken.
func (f folder) serve(ctx context.Context, l net.Listener, maxPending int, log *slog.Logger, ready func()) error {
	signer, key, err := f.key()
	if err != nil {
		return err
	}
	gates, err := newGateList(f, log)
	if err != nil {
		return err
	}
	// Storage outlives ctx, so that the requests under way get their proofs.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	storage, err := f.backend(running)
	if err != nil {
		return err
	}
	store, err := storage.open(running, signer, key, maxPending)
	if err != nil {
		return err
	}
	go gates.watch(ctx)
	log.Info("serving", "origin", key.Origin, "storage", storage.name, "keys", gates.size())
	ready()
	err = serve.Run(ctx, l, newServer(store, gates, maxPending, log))
	flushing, cancel := context.WithTimeout(running, addTimeout)
	defer cancel()
	return errors.Join(err, store.flush(flushing))
}
