package sig

// ConvertKeys converts a list between Key and identity.Key, which this package cannot import.
func ConvertKeys[To, From ~[32]byte](keys []From) []To {
	if keys == nil {
		return nil
	}
	converted := make([]To, len(keys))
	for i, key := range keys {
		converted[i] = To(key)
	}
	return converted
}
