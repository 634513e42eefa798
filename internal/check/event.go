package check

import "github.com/chit/chit/internal/canon"

// ReadEvent decodes the data of a log's entry into a *governance.Event whose Type
// is set, and checks the documents in it on c. Spare is a zero *governance.Call
// that it may use. Package governance sets it, as it registers its kinds, so
// that a reader of logs can check signatures in batches with no Run in its API.
var ReadEvent func(c *Run, data canon.Value, event, spare any)
