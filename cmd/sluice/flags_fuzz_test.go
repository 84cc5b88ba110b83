package main

import (
	"net"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"
)

func FuzzSeconds(f *testing.F) {
	for _, seed := range []string{"10", "0.2", "100ms", "1h30m", "0", "-1", "1e3", "NaN", "9223372036.9"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var first, again seconds
		if first.Set(text) != nil {
			return
		}
		if first <= 0 {
			t.Fatalf("%q gives %s", text, &first)
		}
		// Beyond a month, a float has no room for the nanoseconds.
		if time.Duration(first) < 30*24*time.Hour && (again.Set(first.String()) != nil || time.Duration(again-first).Abs() > 1) {
			t.Fatalf("%q is shown as %s, which reads as %s", text, &first, &again)
		}
	})
}

func FuzzNow(f *testing.F) {
	for _, seed := range []string{"2027-01-05", "2027-01-05T09:00:00Z", "2027-01-05T09:00+02:00", "2027-01-05 09:00", "2027-02-30", "05/01/2027"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		now, err := parseNow(text)
		if err != nil || text == "" {
			return
		}
		// Where the clocks go forward at midnight, the hour that is skipped may fall on either day.
		if !strings.HasPrefix(text, now.Format(time.DateOnly)) && !strings.HasPrefix(text, now.Add(time.Hour).Format(time.DateOnly)) {
			t.Fatalf("%q is read as %s, which is another day", text, now)
		}
	})
}

func FuzzListenAddress(f *testing.F) {
	for _, seed := range []string{"8080", ":8080", "0.0.0.0:80", "[::]:80", "[]:80", "localhost", "http://localhost:80"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, given string) {
		address, err := listenAddress(given)
		if err != nil {
			return
		}
		host, port, err := net.SplitHostPort(address)
		if err != nil || host == "" || !strings.HasSuffix(given, port) || host != "127.0.0.1" && !strings.Contains(given, host) {
			t.Fatalf("%q would listen at %q, which it does not name: %v", given, address, err)
		}
	})
}

func FuzzAllowedChannel(f *testing.F) {
	for _, seed := range []string{
		"https://example.com/ops/stable", "https://EXAMPLE.com/ops", "https://example.com/ops/%2e%2e/x", "https://example.com@example.org/ops/", "https://example.com/opsx",
	} {
		f.Add(seed)
	}
	allow, err := allowChannels([]string{"https://example.com/ops/"})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, channel string) {
		if !allow(channel) {
			return
		}
		u, err := url.Parse(channel)
		if err != nil || u.Scheme != "https" || u.User != nil || !strings.EqualFold(u.Host, "example.com") || !strings.HasPrefix(path.Clean(u.Path)+"/", "/ops/") {
			t.Fatalf("%q is allowed, and leads elsewhere", channel)
		}
	})
}
