package gke

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"sluice/providers"
	"sluice/providers/internal/providertest"
	"sluice/providers/sandbox"
)

var check = providertest.Must

// target gives a spec the address of the cluster under test.
func target(t *testing.T, text string) providers.Target {
	t.Helper()
	spec := providertest.Spec(t, text)
	gke := deref(spec.GKE)
	gke.Name, gke.Project = "prod", sandbox.GKEProject
	if gke.Location == "" {
		gke.Location = sandbox.GKELocation
	}
	spec.GKE = &gke
	return providers.Target{Name: "prod", Spec: spec}
}

// world is a provider and the sandbox that it talks to, on a fake clock.
type world struct {
	providertest.Driver
	*provider
	cloud *sandbox.Sandbox
}

func inWorld(t *testing.T, seed string, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{cloud: sandbox.New(sandbox.Options{})}
		w.Driver = providertest.Driver{T: t, TargetOf: target, Current: func() providers.Provider { return w.provider }, Patient: true}
		w.restart()
		if seed != "" {
			check(t, w.cloud.GKE().AddCluster(providertest.Parse[sandbox.GKECluster](t, "name: prod, "+seed)))
		}
		test(w)
	})
}

func (w *world) restart() { w.provider = through(w.cloud) }

func through(transport http.RoundTripper) *provider {
	return New(Options{Endpoint: sandbox.URL, Token: "test", HTTPClient: &http.Client{Transport: transport}}).(*provider)
}

// answering is a transport that replies from a function, and opens no socket.
type answering func(*http.Request) (status int, body string)

func (a answering) RoundTrip(r *http.Request) (*http.Response, error) {
	status, body := a(r)
	recorder := httptest.NewRecorder()
	recorder.Header().Set("Location", "https://elsewhere.invalid/")
	recorder.WriteHeader(status)
	_, err := recorder.WriteString(body)
	return recorder.Result(), err
}

func always(status int, body string) *provider {
	return through(answering(func(*http.Request) (int, string) { return status, body }))
}

func (w *world) inject(fault sandbox.Fault) {
	w.Helper()
	_, err := w.cloud.Inject(fault)
	check(w.T, err)
}

func (w *world) state() sandbox.GKEClusterState {
	w.Helper()
	state, err := w.cloud.GKE().Cluster("prod")
	check(w.T, err)
	return state
}

// outline gives a sequence in a few words a step or block.
func outline(sequence providers.Sequence) string {
	var parts []string
	for _, step := range sequence.Steps {
		parts = append(parts, strings.Join(strings.Fields(string(step.Action)+" "+step.Pool+" "+step.To), " "))
	}
	for _, block := range sequence.Blocks {
		parts = append(parts, "!"+block.Reason+" "+block.Subject)
	}
	return strings.Join(parts, "; ")
}
