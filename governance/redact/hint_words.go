package redact

import (
	"strings"
	"sync"
)

// A hint is what a word says of the values near it, however they are joined to it. Since it
// says much less than a value's own name does, the value must look made up.
type hint uint8

const (
	accountHint  hint = 1 << iota // a user is named, whose password may come next
	programHint                   // a short flag may give a password
	keyHint                       // something is signed or encrypted
	signInHint                    // a credential of some kind is near
	passwordHint                  // a password is near
)

// hintWords are whole words, in lower case.
var hintWords = map[hint]string{
	passwordHint: "password passphrase passcode requirepass userlist identified kennwort senha wachtwoord " +
		"assword", // as expect's scripts spell it
	signInHint: "secret secrets credential credentials creds auth authenticate authentication authorization login logon signin " +
		"psk community keystore truststore pfx wifi wpa crypt bcrypt",
	keyHint: "key keys apikey token jwt hmac aes cipher encrypt decrypt encryption fernet unseal cookie",
	accountHint: "user username admin admins administrator root connect connection jdbc postgres mysql sftp ftp smtp imap ldap " +
		"ssh basic",
	programHint: "zip unzip rar unrar openssl keygen keychain codesign security signtool xfreerdp rdesktop schtasks psexec " +
		"plink pscp smbclient lftp mosquitto ipmitool nuget expdp impdp cqlsh snmpwalk snmpget",
}

// A hintIndex finds the hint of a word.
type hintIndex struct {
	words  map[string]hint
	starts [1 << 15]bool // by their first three letters, which rules out nearly all other words
}

func startOf(word []byte) int { return int(word[0]&31)<<10 | int(word[1]&31)<<5 | int(word[2]&31) }

var knownHints = sync.OnceValue(func() *hintIndex {
	index := &hintIndex{words: map[string]hint{}}
	for h, words := range hintWords {
		for word := range strings.FieldsSeq(words) {
			index.words[word] = h
			index.starts[startOf([]byte(word))] = true
		}
	}
	return index
})

// hintOf reads each word of a name.
func hintOf(name []byte) hint { return knownHints().ofName(name) }

func (x *hintIndex) ofName(name []byte) (found hint) {
	for i := 0; i < len(name); {
		end := pieceEnd(name, i)
		found |= x.ofWord(name[i:end])
		i = end
	}
	return found
}

func (x *hintIndex) ofWord(word []byte) hint {
	var buffer [20]byte
	n := len(word)
	if n < 3 || n > len(buffer) || !x.starts[startOf(word)] && !mayEndName(word) {
		return 0
	}
	folded := buffer[:n]
	for i, c := range word {
		folded[i] = c | 0x20
	}
	switch {
	case hasPrefix(folded, "passw"), endsIn(folded, "password"), endsIn(folded, "passwd"), endsIn(folded, "pwd") && string(word) != "PWD":
		return passwordHint
	case x.words[string(folded)] != 0:
	case endsIn(folded, "pass") && !oneOf(folded, "bypass", "compass"), endsIn(folded, "pw"):
		return signInHint
	}
	return x.words[string(folded)]
}
