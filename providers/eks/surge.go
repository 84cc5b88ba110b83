package eks

import (
	"fmt"
	"slices"
)

const (
	surgeTag    = ownTagPrefix + "roll"
	surgeFormat = "min=%d max=%d peak=%d from=%d to=%d resume=%t ended=%t step=%s"
)

// surge is what a paced roll has changed of a pool, and must put back. It is in the
// roll's notes and in a tag, where Observe and a later attempt can read it too.
type surge struct {
	// min and max are the pool's own bounds, and peak the highest that a batch has grown it to.
	min, max, peak int32
	// from is the number of nodes before the latest batch, and to with its new ones.
	from, to int32
	// resume says that it was the roll that suspended the rebalancing of zones.
	resume bool
	// ended marks the tag that a roll leaves for the next attempt at its step.
	ended bool
	step  string
}

func (s surge) String() string {
	return fmt.Sprintf(surgeFormat, s.min, s.max, s.peak, s.from, s.to, s.resume, s.ended, s.step)
}

func parseSurge(text string) (s surge, ok bool) {
	_, err := fmt.Sscanf(text, surgeFormat, &s.min, &s.max, &s.peak, &s.from, &s.to, &s.resume, &s.ended, &s.step)
	return s, err == nil
}

func newestSurge(groups []group) (surge, bool) {
	for _, g := range slices.Backward(groups) {
		if s, ok := parseSurge(g.live.Tags[surgeTag]); ok {
			return s, true
		}
	}
	return surge{}, false
}

// surgeOfGroups finds the tag of a pool that is in several groups.
func surgeOfGroups(groups []group) (surge, bool) {
	if len(groups) < 2 {
		return surge{}, false
	}
	return newestSurge(groups)
}

// usual takes a batch's extra nodes off a count that they explain.
func (s surge) usual(nodes int32) int32 {
	if !s.ended && s.from <= nodes && nodes <= s.to {
		return s.from
	}
	return nodes
}

// usualMax does the same for the upper bound, and so keeps one that somebody else has set.
func (s surge) usualMax(most int32) int32 {
	if s.max <= most && most <= s.peak {
		return s.max
	}
	return most
}

// takeOver returns the surge with which a step starts. The extra nodes of an attempt
// that failed or was lost count towards the first batch, so that retries do not pile them up.
func (s surge) takeOver(step string) surge {
	if s.ended && s.step != step {
		s.from, s.to = 0, 0
	}
	s.ended, s.step = false, step
	return s
}
