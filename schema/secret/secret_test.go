package secret

import (
	"strings"
	"testing"
)

func TestNamed(t *testing.T) {
	for key, want := range map[string]bool{
		"DB_Password": true, "example.com/api-key": true, "ConnectionString": true, "join.token": true,
		"team": false, "keyboard": false, "auto-kennel": false,
	} {
		if got := Named(key); got != want {
			t.Errorf("Named(%q) = %t", key, got)
		}
	}
}

func TestIn(t *testing.T) {
	for text, want := range map[string]bool{
		"postgres://ops:pw@db.invalid": true, "AKIA" + strings.Repeat("A", 16): true, "ghp_" + strings.Repeat("a", 36): true,
		// The shortest of their kinds.
		"://:a@": true, "token=a": true, "PRIVATE KEY": true, "eyJaaaaaaaa.aaa": true,
		"": false, "payments": false, "ops@example.com": false, "https://example.com:8443/a@b": false, "BoundToken=true": false,
		"arn:aws:iam::111122223333:role/sluice": false,
	} {
		if got := In(text); got != want {
			t.Errorf("In(%q) = %t", text, got)
		}
	}
}
