package main

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

var updateServers = []string{"https://update.k3s.io", "https://update.rke2.io"}

// allowChannels accepts the URLs at or below one of the prefixes. A plan may be of a
// stranger's pull request, which must not choose what the CI runner connects to.
func allowChannels(prefixes []string) (func(channel string) bool, error) {
	var allowed []*url.URL
	for _, prefix := range prefixes {
		u, ok := plainURL(prefix)
		if !ok && strings.Contains(prefix, "@") { // It may hold a password.
			return nil, fmt.Errorf("--allow-channel takes no user: give a URL such as %s", updateServers[0])
		}
		if !ok {
			return nil, fmt.Errorf("--allow-channel %q: give a URL such as %s", prefix, updateServers[0])
		}
		allowed = append(allowed, u)
	}
	return func(channel string) bool {
		u, ok := plainURL(channel)
		return ok && slices.ContainsFunc(allowed, func(prefix *url.URL) bool {
			below := strings.HasPrefix(u.Path+"/", strings.TrimSuffix(prefix.Path, "/")+"/")
			return u.Scheme == prefix.Scheme && strings.EqualFold(u.Host, prefix.Host) && below
		})
	}, nil
}

// plainURL refuses whatever a server might take for a way out of a path.
func plainURL(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	return u, err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" && u.User == nil &&
		!strings.Contains(u.Path, "..") && !strings.ContainsAny(u.Path, `\%`)
}
