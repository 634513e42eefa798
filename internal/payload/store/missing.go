package store

import "context"

type missingKey struct{}

// WithMissing tells the erasure that runs under a context that some of its payloads cannot be found, unless why is nil.
// It is how chit's command says so without a name in the public API.
func WithMissing(ctx context.Context, why error) context.Context {
	return context.WithValue(ctx, missingKey{}, why)
}

// Missing gives what WithMissing was told.
func Missing(ctx context.Context) error {
	why, _ := ctx.Value(missingKey{}).(error)
	return why
}
