package simulation

// The senders of a daemon. Calls with none are the local sender's.
const (
	colleague = "ops"      // an owner
	guest     = "visitor"  // unless the rules block it
	stranger  = "stranger" // not listed
)

// callAsSender makes a call of any kind for one of the daemon's senders.
func callAsSender(w *world) error {
	sender := pick(w, guest, guest, colleague, stranger)
	c := w.invent(pick(w, "pay", "write", "chart", "post", "admin", "deploy"))
	c.sender, c.canPrompt = sender, false
	w.tell("as %s", sender)
	return w.ask(c)
}

// grantToGuest issues a grant that names the guest, and has someone try to pay under it.
func grantToGuest(w *world) error {
	if err := w.issue(&grant{sender: guest, perCall: pick[int64](w, 30, 0)}); !w.heard(err) {
		return err
	}
	c := w.invent("pay")
	c.sender = pick(w, guest, guest, colleague)
	w.tell("as %s", c.sender)
	return w.ask(c)
}

func blockGuest(w *world) error {
	return w.sealChange(func(r *rules) { r.blocksGuest = !r.blocksGuest })
}
