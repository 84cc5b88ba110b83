// Package diff reads the differences that Provider.Steps is given, and that a step
// carries as its changes.
package diff

import (
	"encoding/json"
	"slices"

	"sluice/schema"
)

// ByPool groups the differences that a step may remove, which leaves out the Ahead
// ones. The cluster's own are under "".
func ByPool(differences []schema.Difference) map[string][]schema.Difference {
	byPool := map[string][]schema.Difference{}
	for _, d := range differences {
		if !d.Ahead {
			byPool[d.Pool] = append(byPool[d.Pool], d)
		}
	}
	return byPool
}

// Only returns the changes to the given fields.
func Only(changes []schema.Difference, fields ...string) []schema.Difference {
	var kept []schema.Difference
	for _, change := range changes {
		if slices.Contains(fields, change.Field()) {
			kept = append(kept, change)
		}
	}
	return kept
}

// Touches reports whether any of the fields changes.
func Touches(changes []schema.Difference, fields ...string) bool {
	return slices.ContainsFunc(changes, func(change schema.Difference) bool { return slices.Contains(fields, change.Field()) })
}

// Decode gives the zero value for none.
func Decode[T any](value schema.Value) (decoded T) {
	_ = json.Unmarshal([]byte(value), &decoded) // A step's values were encoded from these same types.
	return decoded
}

// Wanted returns the value that changes give a field, or nil if they leave it.
func Wanted[T any](changes []schema.Difference, field string) *T {
	if changes = Only(changes, field); len(changes) > 0 {
		return Decode[*T](changes[0].Desired)
	}
	return nil
}

// Step returns one step that carries the changes, or none if there are none.
func Step(action schema.Action, changes []schema.Difference) []schema.Step {
	if len(changes) == 0 {
		return nil
	}
	return []schema.Step{{Action: action, Pool: changes[0].Pool, Changes: changes}}
}
