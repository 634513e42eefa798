package redact

import "bytes"

// number looks for an SSN or a card number at i.
func (s *scanner) number(i int) span {
	text := s.text
	before, earlier := at(text, i-1), at(text, i-2)
	if before == '_' || before == '.' && is(earlier, digit) || before == '-' && is(earlier, digit|hex) && inID(text, i-1) {
		return span{}
	}
	var (
		buf       [19]byte
		digits    = buf[:0]
		shape     int // the groups' lengths, as decimal digits
		separator byte
		found     span
	)
	for from := i; ; {
		end := skip(text, from, digit)
		if end-from > cap(digits)-len(digits) {
			return found
		}
		digits, shape = append(digits, text[from:end]...), shape*10+end-from
		after, more := at(text, end), is(at(text, end+1), digit)
		if !is(after, letter) && after != '_' && (!more || after != '.' && after != '-') {
			switch {
			case shape == 324 && (separator == '-' || (after != ' ' || !more) && !is(at(text, i-2), digit)),
				shape == 9 && from == i && mentionsSSN(text, i):
				return span{i, end, ssn}
			case (from == i && s.expectsCard(i, end) || shape == 4444 || shape == 44443 || shape == 4441 || shape == 465 || shape == 464) &&
				isCard(digits) && !inDump(text, i, end):
				found, s.cards = span{i, end, cardNumber}, 2
			}
		}
		if !more || after != ' ' && after != '-' || separator != 0 && after != separator {
			return found
		}
		separator, from = after, end+1
	}
}

// inDump reports whether the groups at text[i:end] are only some of a longer row.
func inDump(text []byte, i, end int) bool {
	groupAt := func(from int) bool {
		return from >= 0 && skip(near(text, from), from, hex) == from+4 && !is(at(text, from-1), alnum)
	}
	return at(text, i+4) == ' ' && (at(text, i-1) == ' ' && groupAt(i-5) || at(text, end) == ' ' && groupAt(end+1) && groupAt(end+6))
}

func namesCard(word []byte) bool {
	switch word[0] | 0x20 {
	case 'a', 'c', 'd', 'm', 'p', 'v':
		return equalFold(clip(word, 0, 4), "card") && !mentions(word, "cardinal") ||
			oneOf(word, "cc", "ccn", "pan", "visa", "amex", "mastercard", "credit", "creditcard", "debit", "pay", "payment")
	}
	return false
}

// expectsCard reports whether the unbroken number at text[i:end] stands where a card's would.
// Of the ids, sizes and constants that begin like a card, one in ten passes the Luhn check.
func (s *scanner) expectsCard(i, end int) bool {
	text := s.text
	if end-i < 13 || s.cards > 0 || s.table.cards {
		return end-i >= 13
	}
	if end-i != 15 && end-i != 16 {
		return false
	}
	expiry := is(at(text, end+1), digit) && is(at(text, end+2), digit) && at(text, end+3) == '/'
	alone := !s.begun && i == 0 && endsLine(text, end)
	return expiry || alone || oneOf(wordBefore(text, i), "use", "charge", "with", "number")
}

// inID reports whether the hyphen at i follows a group of a UUID or of a longer number.
func inID(text []byte, i int) bool {
	return !is(at(text, skipBack(text, i, hex, 16)-1), letter)
}

func mentionsSSN(text []byte, i int) bool {
	from := max(0, i-32)
	from += bytes.LastIndexByte(text[from:i], '\n') + 1
	for from < i {
		end := skip(text[:i], from, letter)
		if oneOf(text[from:end], "ssn", "social") {
			return true
		}
		from = end + 1
	}
	return false
}

// isCard wants an issuer's prefix and length as well as the Luhn check, which
// one in ten of all timestamps and serial numbers would pass.
func isCard(digits []byte) bool {
	n := len(digits)
	if n < 13 {
		return false
	}
	var issued bool
	switch prefix := string(digits[:4]); digits[0] {
	case '2':
		issued = n == 16 && "2200" <= prefix && prefix <= "2720"
	case '3':
		issued = 14 <= n && n <= 16
	case '4':
		issued = n == 13 || n == 16 || n == 19
	case '5':
		issued = n == 16
	case '6':
		issued = n == 16 || n == 19
	}
	sum := 0
	for i, c := range digits {
		d := int(c - '0')
		if (n-i)%2 == 0 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return issued && sum%10 == 0
}
