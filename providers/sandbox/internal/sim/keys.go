package sim

import (
	"maps"
	"slices"
)

// Edited returns a new map: base with set added and remove taken out.
func Edited(base, set map[string]string, remove []string) map[string]string {
	out := map[string]string{}
	maps.Copy(out, base)
	maps.Copy(out, set)
	for _, key := range remove {
		delete(out, key)
	}
	return out
}

// KeyChanges lists the keys that differ, in order, each after prefix.
func KeyChanges(prefix string, from, to map[string]string) []Change {
	var changes []Change
	for _, key := range slices.Sorted(maps.Keys(Edited(from, to, nil))) {
		before, had := from[key]
		if after, has := to[key]; before != after || had != has {
			changes = append(changes, Change{Field: prefix + key, From: before, To: after})
		}
	}
	return changes
}
