// Package secret tells what should stay out of Git and of status. It errs towards yes,
// and may come to know more names and formats.
package secret

import (
	"regexp"
	"slices"
	"strings"
)

var (
	named = regexp.MustCompile(`passw(or)?d|passphrase|secret|token|credential|(api|access|private|license).?key|connection.?string`)
	known = regexp.MustCompile(`PRIVATE KEY|://[^/\s:]*:[^/\s]+@|hooks\.slack\.com/|\b(AKIA|ASIA)[0-9A-Z]{16}\b|\beyJ[-\w]{8,}\.[-\w]{3,}|` +
		`\b(gh[opsur]_|github_pat_|glpat-|xox[abprs]-|AIza|sk_live_)[-\w]{16,}`)
	assigned = regexp.MustCompile(`(?i)(?:secret|passw(?:or)?d|token|(?:api|account)[-_]?key|[?&]sig)=([^\s,]+)`)
)

// Named reports whether the key of a tag, label or taint says that its value is a secret.
func Named(key string) bool { return named.MatchString(strings.ToLower(key)) }

// In reports whether a text has a well-known kind of key or token, a URL that
// signs in, or a value given to a name such as password.
func In(text string) bool {
	// Each refresh asks about every tag of the fleet, and most are one short word.
	const shortestToken = 15
	if len(text) < shortestToken && !strings.ContainsAny(text, " @=") {
		return false
	}
	return known.MatchString(text) || slices.ContainsFunc(assigned.FindAllStringSubmatch(text, -1), func(match []string) bool {
		return !strings.EqualFold(match[1], "true") && !strings.EqualFold(match[1], "false") // As in a feature gate.
	})
}
