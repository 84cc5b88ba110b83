package manifest

import (
	"regexp"
	"slices"
	"strings"
)

var (
	knownSecret = regexp.MustCompile(`PRIVATE KEY|://[^/\s:]*:[^/\s]+@|hooks\.slack\.com/|\b(AKIA|ASIA)[0-9A-Z]{16}\b|\beyJ[-\w]{8,}\.[-\w]{3,}|` +
		`\b(gh[opsur]_|github_pat_|glpat-|xox[abprs]-|AIza|sk_live_)[-\w]{16,}`)
	assignedSecret = regexp.MustCompile(`(?i)(?:secret|passw(?:or)?d|token|(?:api|account)[-_]?key|[?&]sig)=([^\s,]+)`)
)

// HoldsSecret reports whether a text has a well-known kind of key or token, a URL that
// signs in, or a value given to a name such as password. It errs towards yes.
func HoldsSecret(text string) bool {
	return knownSecret.MatchString(text) || slices.ContainsFunc(assignedSecret.FindAllStringSubmatch(text, -1), func(match []string) bool {
		return !strings.EqualFold(match[1], "true") && !strings.EqualFold(match[1], "false") // As in a feature gate.
	})
}
