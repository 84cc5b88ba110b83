package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"sluice/providers"
	"sluice/schema"
)

// serveNodes answers with one node a page, last name first.
func serveNodes(w http.ResponseWriter, r *http.Request) {
	name, next := "b", "more"
	if r.URL.Query().Get("continue") != "" {
		name, next = "a", ""
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"kind":"NodeList","apiVersion":"v1","metadata":{"continue":%q},"items":[{"metadata":{"name":%q}}]}`, next, name)
}

func useKubeconfig(t *testing.T, path, context, server string) {
	t.Helper()
	text := fmt.Sprintf("clusters: [{name: c, cluster: {server: %q}}]\ncontexts: [{name: %s, context: {cluster: c}}]\n", server, context)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", path)
}

func inContext(name string) providers.Target {
	return providers.Target{Spec: schema.ClusterSpec{KubeContext: name}}
}

func TestConnectFollowsTheKubeconfig(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(serveNodes))
	defer server.Close()
	path, clusters := filepath.Join(t.TempDir(), "config"), NewConnector(nil)
	useKubeconfig(t, path, "edge-one", server.URL)
	if _, err := clusters.Connect(t.Context(), inContext("")); !errors.Is(err, ErrNoAccess) {
		t.Errorf("no context gave %v", err)
	}
	if _, err := clusters.Connect(t.Context(), inContext("edge-ones")); err == nil || !strings.Contains(err.Error(), `did you mean "edge-one"?`) {
		t.Errorf("a misspelt context gave %v", err)
	}
	useKubeconfig(t, path, "edge-ones", server.URL)
	client, err := clusters.Connect(t.Context(), inContext("edge-ones"))
	if err != nil {
		t.Fatal(err)
	}
	if nodes, err := Nodes(t.Context(), client); err != nil || len(nodes) != 2 || nodes[0].Name != "a" {
		t.Errorf("got %v, %v", nodes, err)
	}
	if qps := client.CoreV1().RESTClient().GetRateLimiter().QPS(); qps < 100 {
		t.Errorf("%v requests a second would pace a roll", qps)
	}
}

type countingCloud struct{ asked int }

func (c *countingCloud) KubeConfig(context.Context, providers.Target) (*rest.Config, error) {
	c.asked++
	return &rest.Config{Host: "http://127.0.0.1"}, nil
}

func TestConnectAsksTheCloudOnceForEachCluster(t *testing.T) {
	cloud := &countingCloud{}
	clusters := NewConnector(cloud)
	for _, name := range []string{"a", "b", "a"} {
		target := providers.Target{Spec: schema.ClusterSpec{EKS: &schema.EKSCluster{Region: "eu-west-1", Name: name}}}
		if _, err := clusters.Connect(t.Context(), target); err != nil {
			t.Fatal(err)
		}
	}
	if cloud.asked != 2 {
		t.Errorf("asked %d times", cloud.asked)
	}
}

func TestExplainNamesNoAddress(t *testing.T) {
	answering := func(code int) *httptest.Server {
		return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }))
	}
	closed := answering(http.StatusOK)
	closed.Close()
	for want, server := range map[string]*httptest.Server{
		"Unauthorized":         answering(http.StatusUnauthorized),
		"Forbidden":            answering(http.StatusForbidden),
		"TooManyRequests":      answering(http.StatusTooManyRequests),
		"ServerError":          answering(http.StatusBadGateway),
		"UntrustedCertificate": httptest.NewTLSServer(http.HandlerFunc(serveNodes)),
		"Unreachable":          closed,
	} {
		useKubeconfig(t, filepath.Join(t.TempDir(), "config"), "edge", server.URL)
		client, err := NewConnector(nil).Connect(t.Context(), inContext("edge"))
		if err != nil {
			t.Fatal(err)
		}
		_, err = Nodes(t.Context(), client)
		if got, ok := errors.AsType[*providers.Error](err); !ok || got.Reason != want || strings.Contains(got.Message, "127.0.0.1") {
			t.Errorf("got %v, want %s", err, want)
		}
		server.Close()
	}
}
