package eks

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"sluice/providers/internal/kube"
	"sluice/providers/internal/providertest"
	"sluice/providers/sandbox"
)

type tokenRecorder []string

func (r *tokenRecorder) RoundTrip(request *http.Request) (*http.Response, error) {
	*r = append(*r, request.Header.Get("Authorization"))
	return &http.Response{Body: http.NoBody}, nil
}

func TestTokenRenewsItself(t *testing.T) {
	inWorld(t, `endpoint: "https://127.0.0.1:1"`, func(w *world) {
		config, err := w.Provider.(kube.Cloud).KubeConfig(w.Context(), target(w.T, `eks: {assumeRole: "`+testRole+`"}`))
		check(w.T, err)
		var tokens tokenRecorder
		transport := config.WrapTransport(&tokens)
		for _, wait := range []time.Duration{0, 5 * time.Minute, 6 * time.Minute, time.Hour} {
			time.Sleep(wait)
			response, err := transport.RoundTrip(httptest.NewRequestWithContext(w.Context(), http.MethodGet, config.Host, nil))
			check(w.T, err)
			check(w.T, response.Body.Close())
		}
		if tokens[0] != tokens[1] || tokens[1] == tokens[2] {
			w.Errorf("tokens: %q", tokens)
		}
		signed, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(tokens[3], "Bearer k8s-aws-v1."))
		check(w.T, err)
		address, err := url.Parse(string(signed))
		check(w.T, err)
		query := address.Query()
		if query.Get("Action") != "GetCallerIdentity" || query.Get("X-Amz-SignedHeaders") != "host;x-k8s-aws-id" || query.Get("X-Amz-Expires") != "60" ||
			!strings.HasPrefix(query.Get("X-Amz-Credential"), "ASIASANDBOX000000002/") {
			w.Errorf("signed %s", signed)
		}
	})
}

func TestClusterIsReachedAtItsEndpoint(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Content-Type", "application/json"); !strings.HasPrefix(r.Header.Get("Authorization"), "Bearer k8s-aws-v1.") {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = w.Write([]byte(`{"kind": "NodeList", "apiVersion": "v1", "items": [{}]}`))
	}))
	defer server.Close()
	w := &world{Driver: providertest.Driver{T: t}, cloud: sandbox.New(sandbox.Options{})}
	w.restart()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	check(t, w.cloud.EKS().AddCluster(sandbox.EKSCluster{Name: "prod", Endpoint: server.URL, CertificateAuthority: string(authority)}))
	client, err := kube.NewConnector(w.Provider.(kube.Cloud)).Connect(t.Context(), target(t, ""))
	check(t, err)
	if nodes, err := kube.Nodes(t.Context(), client); len(nodes) != 1 {
		t.Errorf("%d nodes: %v", len(nodes), err)
	}
}

func TestSimulatorsAddressIsNotUsed(t *testing.T) {
	inWorld(t, `version: "1.33"`, func(w *world) {
		if _, err := w.Provider.(kube.Cloud).KubeConfig(w.Context(), target(w.T, "")); !errors.Is(err, kube.ErrNoAccess) {
			w.Errorf("got %v", err)
		}
	})
}
