package simulation

// An operation is something that an agent, an owner or the machine does. Its function makes its choices
// with pick, does it, and tells the model. Any error that is not a refusal needs a fault to excuse it.
type operation struct {
	name      string
	weight    int
	diskSteps int // about how many changes it makes to the disk, among which a fault strikes
	run       func(*world) error
}

func operations() []operation {
	return []operation{
		{"search", 2, 10, newCall("search")},
		{"chart", 2, 10, newCall("chart")},
		{"post", 1, 10, newCall("post")},
		{"write", 3, 12, newCall("write")},
		{"deploy", 3, 10, newCall("deploy")},
		{"pay", 5, 12, newCall("pay")},
		{"email", 1, 10, newCall("email")},
		{"query", 1, 10, newCall("query")},
		{"command", 5, 10, runCommand},
		{"as-sender", 5, 12, callAsSender},
		{"transact", 4, 36, transact},
		{"transact-unattended", 4, 24, transactUnattended},
		{"broadcast", 4, 12, broadcast},
		{"crowd", 1, 30, crowd},
		{"burst", 2, 20, burst},
		{"retry", 5, 12, toWaiting(retry)},
		{"record", 3, 12, record},
		{"come-back", 3, 4, comeBack},
		{"disarm", 1, 6, disarm},
		{"keep-retention", 2, 25, keepRetention},

		{"approve", 3, 6, toWaiting(approve)},
		{"deny", 2, 6, toWaiting(deny)},
		{"ask-approve", 3, 18, askThen(approve)},
		{"ask-deny", 2, 18, askThen(deny)},
		{"grant", 3, 6, issueGrant},
		{"grant-guest", 2, 18, grantToGuest},
		{"grant-transactions", 2, 6, grantTransactions},
		{"block-guest", 1, 45, blockGuest},
		{"preset", 2, 45, changePreset},
		{"quorum", 2, 45, changeQuorum},
		{"approver", 2, 6, toWaiting(answerAsApprover)},
		{"pay-by-quorum", 3, 30, payByQuorum},
		{"revoke", 1, 6, revoke},
		{"regrant", 1, 6, addGrantAgain},
		{"revoke-token", 2, 6, revokeToken},
		{"arm", 2, 6, arm},
		{"lower", 1, 6, lowerSession},
		{"seal", 1, 45, sealAgain},
		{"new-log", 1, 110, newLog},
		{"backup", 2, 12, backUp},
		{"restore", 1, 160, restore},
		{"repair", 2, 140, damageAndRepair},
		{"rotate", 1, 65, rotate},
		{"passphrase", 1, 5, changePassphrase},
		{"erase", 2, 25, eraseSession},
		{"erase-person", 2, 25, erasePerson},
		{"retain", 1, 25, retain},
		{"reset", 1, 12, resetClock},

		{"wait", 2, 0, wait},
		{"idle", 1, 0, lieIdle},
		{"jump", 2, 0, jump},
		{"mend-clock", 2, 0, mendClock},
		{"reboot", 1, 0, func(w *world) error { w.reboot(); return nil }},
		{"lose-caches", 1, 0, loseCaches},
		{"lose-page", 1, 0, losePage},
	}
}
