package page

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// colours is how many the style sheet has for replicas.
const colours = 8

// coloursOf gives each replica a colour by its name, so that it keeps it while others come and go. A replica whose
// colour is taken gets the next free one (linear probing). Those that are gone keep theirs while the page shows them.
func coloursOf(c Content) map[string]int {
	names := slices.Collect(maps.Keys(c.Gone))
	for _, r := range c.Replicas {
		names = append(names, r.Name)
	}
	slices.Sort(names)
	byName := map[string]int{}
	var taken [colours]bool
	for _, name := range names {
		colour := ownColour(name)
		for tried := 0; taken[colour] && tried < colours; tried++ {
			colour = (colour + 1) % colours
		}
		byName[name] = colour
		taken[colour] = true
	}
	return byName
}

// ownColour goes by the ordinal of a StatefulSet's pod, so that the first few never share one.
func ownColour(name string) int {
	if ordinal, err := strconv.Atoi(name[strings.LastIndex(name, "-")+1:]); err == nil {
		return ordinal % colours
	}
	return int(xxhash.Sum64String(name) % colours)
}

// Colour returns a replica's class.
func (d templateData) Colour(replica string) string {
	colour, known := d.colours[replica]
	if !known {
		return "unheld"
	}
	return fmt.Sprint("replica-", colour)
}
