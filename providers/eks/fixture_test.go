package eks

import (
	"testing"
	"testing/synctest"
	"time"

	"sluice/providers"
	"sluice/providers/internal/providertest"
	"sluice/providers/sandbox"
	"sluice/schema"
)

const testRole = "arn:aws:iam::111122223333:role/nodes"

var check = providertest.Must

// target gives a spec the address of the cluster under test.
func target(t *testing.T, text string) providers.Target {
	t.Helper()
	spec := providertest.Spec(t, text)
	e := deref(spec.EKS)
	e.Name, e.Region = "prod", sandbox.AWSRegion
	spec.EKS = &e
	return providers.Target{Name: "prod", Spec: spec}
}

func sequence(target providers.Target, observed schema.Observed) providers.Sequence {
	p := New(Options{})
	return p.Steps(target, observed, providertest.Differences(p, target, observed))
}

// world is a provider and the sandbox that it talks to, on a fake clock.
type world struct {
	providertest.Driver
	providers.Provider
	cloud *sandbox.Sandbox
}

func inWorld(t *testing.T, seed string, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{cloud: sandbox.New(sandbox.Options{TokenLifetime: time.Second})}
		w.Driver = providertest.Driver{T: t, TargetOf: target, Current: func() providers.Provider { return w.Provider }}
		w.restart()
		if seed != "" {
			check(t, w.cloud.EKS().AddCluster(providertest.Parse[sandbox.EKSCluster](t, "name: prod, "+seed)))
		}
		test(w)
	})
}

func (w *world) restart() {
	w.Provider = New(Options{Endpoint: "http://127.0.0.1", AccessKeyID: "test", SecretAccessKey: "test", HTTPClient: w.cloud.Client()})
}

func (w *world) inject(fault sandbox.Fault) {
	w.Helper()
	_, err := w.cloud.Inject(fault)
	check(w.T, err)
}

func (w *world) state() sandbox.EKSClusterState {
	w.Helper()
	state, err := w.cloud.EKS().Cluster("prod")
	check(w.T, err)
	return state
}
