package gate

import "context"

// DecideTogether decides requests in one commit.
func (g *Gate) DecideTogether(ctx context.Context, requests ...Request) error {
	return g.update(ctx, func(tx *logTx) error {
		for _, r := range requests {
			c, err := tx.config.read(r)
			if err != nil {
				return err
			}
			if _, err := tx.decide(c); err != nil {
				return err
			}
		}
		return nil
	})
}
