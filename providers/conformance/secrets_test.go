package conformance

import (
	"strings"
	"testing"

	"sluice/providers/sandbox"
	"sluice/schema"
)

// token is a secret by its shape, whatever its key.
const token = "glpat-" + secret + "-0123"

func seedSecretKeys(w *world) error {
	keys := func() map[string]string { return map[string]string{"api-key": secret, "note": token} }
	switch w.block {
	case onEKS.block:
		return w.cloud.EKS().AddCluster(sandbox.EKSCluster{Name: "one", Version: "1.32", Tags: keys(), Groups: []sandbox.EKSGroup{{Name: "db"}, {
			Name: "web", Tags: keys(), Labels: keys(),
			Taints: []sandbox.EKSTaint{{Key: "api-key", Value: secret, Effect: "NO_SCHEDULE"}, {Key: "note", Value: token, Effect: "NO_SCHEDULE"}},
		}}})
	case onAKS.block:
		return w.cloud.AKS().AddCluster(sandbox.AKSCluster{Name: "one", Version: "1.32", Tags: keys(), Pools: []sandbox.AKSPool{{Name: "db"}, {
			Name: "web", Tags: keys(), Labels: keys(), Taints: []string{"api-key=" + secret + ":NoSchedule", "note=" + token + ":NoSchedule"},
		}}})
	default:
		return w.cloud.GKE().AddCluster(sandbox.GKECluster{Name: "one", Version: "1.32", Tags: keys(), Pools: []sandbox.GKEPool{{Name: "db"}, {
			Name: "web", Tags: keys(), Labels: keys(),
			Taints: []sandbox.GKETaint{{Key: "api-key", Value: secret, Effect: "NO_SCHEDULE"}, {Key: "note", Value: token, Effect: "NO_SCHEDULE"}},
		}}})
	}
}

// AKS and GKE take a whole map at each write, so a hash that got into one would destroy the secret.
func TestRule10SecretsInKeysStayInTheCloud(t *testing.T) {
	on(t, clouds, func(w *world) {
		must(w.T, seedSecretKeys(w))
		was := w.actual(w, "one").text
		w.ask("one", version("1.33"), "spec.tags: {team: ours}",
			"spec.nodePools.web: {tags: {team: ours}, labels: {team: ours}, taints: [{key: token-service, value: ours, effect: NoSchedule}]}")
		w.daemon()
		w.untilState(schema.InSync, "one")
		w.expectQuiet(func() { w.wait(aWhile) })

		if is := w.actual(w, "one").text; strings.Count(is, secret) != strings.Count(was, secret) || !strings.Contains(is, "token-service") {
			w.Errorf("want the cloud to keep its values beside Git's, and it went from\n%s to\n%s", was, is)
		}
		for where, text := range map[string]string{
			"Git": w.everCommitted(), "the log": w.logs.String(), "the drift report": string(schema.ValueOf(w.drift())),
		} {
			if strings.Contains(text, secret) {
				w.Errorf("%s holds a secret", where)
			}
		}
		if status := string(schema.ValueOf(w.status("one").Observed)); strings.Count(status, schema.ShortHash(token)) != 4 {
			w.Errorf("want the token's hash in four places: %s", status)
		}
	})
}
