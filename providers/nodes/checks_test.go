package nodes

import (
	"context"
	"slices"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"sluice/providers"
	"sluice/schema"
)

type checkingCloud struct{ *cloud }

func (checkingCloud) Check(context.Context, providers.Target, schema.Observed, schema.Step) []schema.Finding {
	return []schema.Finding{{Check: schema.CheckVersionOffered, Result: schema.ResultPass}}
}

func (w *world) check(step schema.Step) (lines []string) {
	for _, finding := range w.Check(w.Context(), w.target, w.cloud.observed, step) {
		lines = append(lines, strings.TrimSpace(finding.Check+" "+string(finding.Result)+" "+finding.Message))
	}
	return lines
}

func TestPreflightAddsToTheCloudsOwn(t *testing.T) {
	w := newWorld(t)
	w.Provider = checkingCloud{w.cloud}
	roll := schema.Step{Action: schema.UpgradePool, Pool: "pool", To: "1.32"}
	if got := w.check(schema.Step{Action: schema.UpgradeAddon}); !slices.Equal(got, []string{"VersionOffered Pass"}) || w.connections > 0 {
		t.Errorf("got %q and %d connections for an add-on", got, w.connections)
	}
	if got := w.check(roll); !slices.Equal(got, []string{"VersionOffered Pass", "DisruptionBudgets Pass"}) {
		t.Errorf("got %q", got)
	}

	w.cloud.observed.Version = "1.32.1"
	w.api.ClearActions()
	w.api.PrependReactor("*", "*", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, syscall.ECONNREFUSED })
	got := w.check(schema.Step{Action: schema.UpgradeControlPlane, From: "1.32", To: "1.33"})
	unknown := " Unknown cannot list nodes: " + refused.Message
	if !slices.Equal(got, []string{"VersionOffered Pass", "VersionSkew" + unknown, "RemovedAPIs" + unknown}) || len(w.api.Actions()) != 1 {
		t.Errorf("got %q after %d requests to an API that is down", got, len(w.api.Actions()))
	}
}

func TestAClustersStepsShareWhatTheirChecksRead(t *testing.T) {
	checkPools := func(w *world, names string) (last []string) {
		for pool := range strings.FieldsSeq(names) {
			last = w.check(schema.Step{Action: schema.UpgradePool, Pool: pool, To: "1.32"})
		}
		return last
	}
	w := newWorld(t)
	if checkPools(w, "a b c"); len(w.api.Actions()) != 2 {
		t.Errorf("want a probe and a list of budgets, got %v", w.api.Actions())
	}
	if checkPools(w, "a"); len(w.api.Actions()) != 4 {
		t.Errorf("a step that is checked again must be looked at afresh, got %v", w.api.Actions())
	}

	w = newWorld(t)
	w.unreachable = refused
	if got := checkPools(w, "a b c"); w.connections != 1 || !slices.Equal(got, []string{"DisruptionBudgets Unknown " + refused.Message}) {
		t.Errorf("got %q after %d connections", got, w.connections)
	}
}

func TestGates(t *testing.T) {
	w := newWorld(t)
	expect := func(want schema.Result, words string) {
		t.Helper()
		got := w.Gate(t.Context(), w.target, w.cloud.observed, schema.Gate{NodesReady: &schema.NodesGate{}})
		if got.Check != "nodesReady" || got.Result != want || !strings.Contains(got.Message, words) {
			t.Errorf("got %+v, want %s with %q", got, want, words)
		}
	}
	expect(schema.ResultPass, "")
	w.edit("agent-2", func(n *corev1.Node) { n.Status.Conditions = nil })
	expect(schema.ResultFail, "agent-2")
	w.unreachable = refused
	expect(schema.ResultUnknown, refused.Message)
}
