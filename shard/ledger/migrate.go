package ledger

import "encoding/json"

// migrateDrains decodes Drains that were stored in format 1. Their next update stores them in format 2.
func migrateDrains(text []byte, drains *Drains) error {
	return json.Unmarshal(text, drains)
}
