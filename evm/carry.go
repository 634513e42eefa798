package evm

// Keep takes in what another record of the same home's spending forbids. Where both
// know of a thing, the other counts if it is the later of the two. No confirmation
// comes along, nor any sum under a grant, since grants end where spending is carried.
func (s *Spending) Keep(other *Spending, later bool) {
	keep(&s.Days, other.Days, later)
	keep(&s.Reserved, other.Reserved, later)
	keep(&s.Used, other.Used, later)
	keep(&s.Payments, other.Payments, later)
	s.LostAt = max(s.LostAt, other.LostAt)
	s.RevokeConfirmations()
}

func keep[V any](into *map[string]V, from map[string]V, replace bool) {
	for key, value := range from {
		if _, known := (*into)[key]; replace || !known {
			put(into, key, value)
		}
	}
}

// dayIsUnknown reports whether the last day may hold spend that a damaged log lost.
func (s *Spending) dayIsUnknown(now int64) bool { return s.LostAt != 0 && now-s.LostAt <= day }
