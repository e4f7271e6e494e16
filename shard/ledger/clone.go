package ledger

import "encoding/json"

// Clone returns a copy that shares nothing, as if the drains had been stored and read again.
func (d *Drains) Clone() *Drains {
	clone := &Drains{}
	encoded, _ := json.Marshal(d) // This is the form that they are stored in.
	_ = json.Unmarshal(encoded, clone)
	return clone
}
