package ledger

import (
	"encoding/json"
	"errors"
	"time"
)

// migrateDrains decodes Drains that were stored in format 1. Their next update stores them in format 2.
// In format 1 an evacuation held its own wave, which is now a Replacement.
func migrateDrains(text []byte, drains *Drains) error {
	var old struct {
		Evacuations map[string]struct {
			Wave         []string  `json:"wave"`
			WaitingSince time.Time `json:"waitingSince"`
		} `json:"evacuations"`
	}
	if err := errors.Join(json.Unmarshal(text, drains), json.Unmarshal(text, &old)); err != nil {
		return err
	}
	for shard, e := range old.Evacuations {
		drains.SetReplacements(shard, drains.Evacuations[shard].WaveOf(e.Wave, e.WaitingSince))
	}
	return nil
}
