package endpoint

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

const (
	// longestRefusal is as much of an error reply as is searched.
	longestRefusal = 1 << 20
	// shortestSecret keeps a stand-in for a token, such as "sandbox", from being taken out of names.
	shortestSecret = 16
)

var urlPassword = regexp.MustCompile(`(:(?:\\?/){2}[^\s/:@"]*:)([^\s/@"]+)@`)

// WithoutEcho takes a request's secrets out of the error that answers it, whose words go into
// logs and Git. AWS quotes the session token when it refuses a signature, and a proxy may quote anything.
func WithoutEcho(next http.RoundTripper) http.RoundTripper { return withoutEcho{next} }

type withoutEcho struct{ next http.RoundTripper }

// WrappedRoundTripper lets client-go reach the connections below.
func (w withoutEcho) WrappedRoundTripper() http.RoundTripper { return w.next }

// RoundTrip leaves a success as it is.
func (w withoutEcho) RoundTrip(request *http.Request) (*http.Response, error) {
	var form []byte
	if request.Body != nil && strings.HasPrefix(request.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		var err error
		form, err = io.ReadAll(request.Body)
		if _ = request.Body.Close(); err != nil {
			return nil, err
		}
		request = request.Clone(request.Context())
		request.Body = io.NopCloser(bytes.NewReader(form))
	}
	reply, err := w.next.RoundTrip(request)
	if err != nil || reply.StatusCode < http.StatusMultipleChoices {
		return reply, err
	}
	start, _ := io.ReadAll(io.LimitReader(reply.Body, longestRefusal)) // The SDK meets the same error when it reads on.
	mask := func(string) string { return "***" }
	if strings.Contains(reply.Header.Get("Content-Type"), "protobuf") { // Its fields say how long they are.
		mask = func(secret string) string { return strings.Repeat("*", len(secret)) }
	}
	text := urlPassword.ReplaceAllStringFunc(hiding(request.Header, string(form), mask).Replace(string(start)), func(found string) string {
		parts := urlPassword.FindStringSubmatch(found)
		return parts[1] + mask(parts[2]) + "@"
	})
	reply.Header.Del("Content-Length")
	reply.ContentLength, reply.Body = -1, struct {
		io.Reader
		io.Closer
	}{io.MultiReader(strings.NewReader(text), reply.Body), reply.Body}
	return reply, nil
}

// hiding knows each secret as it was sent, and as a URL or JSON may spell it.
func hiding(header http.Header, form string, mask func(string) string) *strings.Replacer {
	secrets := []string{strings.TrimPrefix(header.Get("Authorization"), "Bearer "), header.Get("X-Amz-Security-Token")}
	fields, _ := url.ParseQuery(form) // The SDK wrote it.
	for name := range fields {
		if strings.HasSuffix(name, "UserData") {
			secrets = append(secrets, fields.Get(name))
		}
	}
	var pairs []string
	for _, secret := range secrets {
		if len(secret) < shortestSecret {
			continue
		}
		for _, spelt := range []string{secret, url.QueryEscape(secret), strings.ReplaceAll(secret, "/", `\/`)} {
			pairs = append(pairs, spelt, mask(spelt))
		}
	}
	return strings.NewReplacer(pairs...)
}
