package check

import "errors"

// A Failure is an error that keeps the problems of a check. A public function returns
// one, so that another format which calls it can report the same codes and hints.
type Failure []Problem

func (f Failure) Error() string { return joined(f).Error() }

// FailWith makes the artifact invalid, for the problems of a Failure or else as malformed.
func (c *Run) FailWith(err error) {
	problems, ok := errors.AsType[Failure](err)
	if !ok {
		c.Fail("malformed", TamperedHint, "%v", err)
	}
	for _, p := range problems {
		c.Inside(p.Path, func() { c.Fail(p.Code, p.Hint, "%s", p.Message) })
	}
}
