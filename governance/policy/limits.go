package policy

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/chit/chit/internal/money"
)

// limits bound what a rule's calls spend, whatever approves them. Zero is no limit.
type limits struct {
	PerCall dollars `json:"per_call,omitzero"`
	PerDay  dollars `json:"per_day,omitzero"` // in any 24 hours
}

// dollars counts millionths, and is written as in "$12.50".
type dollars int64

func (d dollars) String() string { return money.Dollars(int64(d)) }

func (d dollars) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d *dollars) UnmarshalText(text []byte) error {
	micro, ok := money.ParseDollars(string(text))
	if !ok {
		return fmt.Errorf("%.40q is not an amount above zero such as $500 or $12.50; one with a comma needs quotes", text)
	}
	*d = dollars(micro)
	return nil
}

// A rate is so many calls in any stretch of some length, written as in "10/1h".
type rate struct {
	Calls int64
	Per   time.Duration
}

const (
	day           = 24 * time.Hour
	maxRatePeriod = 31 * day
)

var rateUnits = []struct {
	names  string
	length time.Duration
}{{"d day days", day}, {"h hour hours", time.Hour}, {"m min minute minutes", time.Minute}, {"s sec second seconds", time.Second}}

func (r rate) String() string {
	for _, unit := range rateUnits {
		if r.Per%unit.length == 0 {
			return fmt.Sprintf("%d/%d%s", r.Calls, r.Per/unit.length, unit.names[:1])
		}
	}
	return fmt.Sprintf("%d/%s", r.Calls, r.Per)
}

func (r rate) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

func (r *rate) UnmarshalText(text []byte) error {
	count, period, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(string(text), " ", "")), "/")
	calls, err := strconv.ParseUint(count, 10, 31)
	per := parsePeriod(period)
	if err != nil || calls == 0 || per < time.Second || per > maxRatePeriod || per%time.Second != 0 {
		return fmt.Errorf("%.40q is not a rate such as 10/1h: one call or more, in whole seconds from 1s to 31d", text)
	}
	*r = rate{Calls: int64(calls), Per: per}
	return nil
}

// parsePeriod reads "90s", "1h30m", "7d" or "hour", and gives zero for anything else.
func parsePeriod(text string) time.Duration {
	name := strings.TrimLeft(text, "0123456789")
	count, err := strconv.ParseUint(strings.TrimSuffix(text, name), 10, 16)
	if name == text {
		count, err = 1, nil
	}
	for _, unit := range rateUnits {
		if err == nil && strings.Contains(" "+unit.names+" ", " "+name+" ") {
			return time.Duration(count) * unit.length
		}
	}
	period, _ := time.ParseDuration(text)
	return period
}

// A unit is what an amount counts.
type unit string

var unitNames = []string{"micro", "cents", "dollars"}

func (u *unit) UnmarshalText(text []byte) error {
	*u = unit(text)
	if u.Micro() == 0 {
		return fmt.Errorf("unknown unit %.40q; the units are %s", text, strings.Join(unitNames, ", "))
	}
	return nil
}

// Micro is how many millionths of a dollar the unit holds.
func (u unit) Micro() int64 {
	switch u {
	case "", "micro":
		return 1
	case "cents":
		return 1e4
	case "dollars":
		return 1e6
	}
	return 0
}
