package source

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func planFor(name, clusters, version string) string {
	return fmt.Sprintf("apiVersion: upgrade.cattle.io/v1\nkind: Plan\nmetadata: {name: %s, annotations: {sluice.dev/clusters: %q}}\n"+
		"spec: {version: %q, nodeSelector: {}, upgrade: {image: os}}\n", name, clusters, version)
}

// author makes the commits of a random history.
type author struct{ *rand.Rand }

func (a author) pick(choices ...string) string { return choices[a.IntN(len(choices))] }

// mostly keeps mistakes rare enough that many revisions are valid.
func (a author) mostly(usual, rare string) string {
	if a.IntN(12) == 0 {
		return rare
	}
	return usual
}

func (a author) cluster(name string) string {
	return cluster(a.mostly(name, "c0")+", labels: {stage: "+a.pick("dev", "prod", "edge")+"}"+
		a.pick("", ", annotations: {sluice.dev/retry: 1}", ", annotations: {"+pauseAnnotation+": soon}"),
		a.pick("", `version: "1.32"`), a.mostly(a.pick("", "mode: Observe"), "mode: x"),
		a.mostly(a.pick("", "nodePools: {w: {upgrade: {batchSize: 2}}}"), `nodePools: {w: {version: "1.33"}}`))
}

func (a author) policy(stage string) string {
	return policy(stage, a.mostly("clusterSelector: {matchLabels: {stage: "+stage+"}}", ""), a.pick("", `version: "1.32"`, `version: "1.33"`),
		a.pick("", "upgrade: {pause: 1m}"), a.pick("", "waves: [{name: w, maxClusters: 50%, selector: {matchLabels: {stage: dev}}}]"))
}

func (a author) edit(repository files) {
	var name, content string
	switch a.IntN(10) {
	case 0:
		name = a.pick("dev", "prod")
		content = a.policy(name)
	case 1:
		name = a.pick("os", "kernel")
		content = planFor(a.mostly(name, "os"), "stage="+a.pick("dev", "prod"), a.pick("v1", "${V:-v2}"))
	case 2:
		name = a.mostly("settings", "more")
		content = manifestOf("Settings", name, "refreshSeconds: {default: 5}", a.pick("", "jobs: {backoffLimit: 1}"), a.pick("", "variables: {V: v3}"))
	case 3:
		repository[".sluiceignore"] = a.pick("", "sub/", "c1.yaml")
		return
	case 4:
		name, content = "odd", a.mostly(a.pick("-> c1.yaml", "a: b", "apiVersion: sluice.dev/v1\nkind: FleetStatus\n"), a.pick("[", "\xff"))
	default:
		name = a.pick("c0", "c1", "c2", "c3", "c4")
		content = a.cluster(name)
	}
	delete(repository, name+".yaml")
	delete(repository, "sub/"+name+".yaml")
	if a.IntN(6) > 0 {
		repository[a.pick("", "", "sub/")+name+".yaml"] = content
	}
}

// describe writes out all of a result, with names in the place of the pointers that form cycles.
func describe(t *testing.T, result Result) string {
	t.Helper()
	parts := []any{result.Errors, result.Warnings, result.Clusters, result.Policies, result.Plans, result.Skipped, result.Digest}
	if fleet := result.Fleet; fleet != nil {
		parts = append(parts, fleet.Refresh)
		for _, cluster := range fleet.Clusters {
			flat := *cluster
			flat.Policy, flat.Wave = nil, nil
			parts = append(parts, flat, cluster.Policy.Name, cluster.Wave.Name)
		}
		for _, policy := range fleet.Policies {
			parts = append(parts, policy.Name, policy.Suspend, policy.Spec)
			for _, wave := range policy.Waves {
				flat := *wave
				flat.Clusters = nil
				parts = append(parts, flat)
				for _, cluster := range wave.Clusters {
					parts = append(parts, cluster.Name, cluster.Policy == policy && cluster.Wave == wave)
				}
			}
		}
	}
	text, err := json.Marshal(parts)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAReloadEqualsAFreshLoad(t *testing.T) {
	const seeds, commits = 30, 40
	valid := 0
	for seed := range uint64(seeds) {
		author, options := author{rand.New(rand.NewPCG(seed, 0))}, Options{Lenient: seed%3 > 0}
		loader, history := NewLoader(options), []files{{}}
		var last Result
		lastWas := describe(t, last)
		for commit := range commits {
			repository := maps.Clone(history[commit])
			if author.IntN(8) == 0 {
				repository = maps.Clone(history[author.IntN(len(history))])
			}
			author.edit(repository)
			history = append(history, repository)
			var fsys fs.FS = repository.fs()
			if seed%2 == 0 {
				fsys = &gitFS{MapFS: repository.fs()}
			}
			got := load(t, loader, fsys, ".")
			if diff := cmp.Diff(describe(t, load(t, NewLoader(options), fsys, ".")), describe(t, got)); diff != "" {
				t.Fatalf("seed %d, commit %d: a reload differs: %s", seed, commit, diff)
			}
			if diff := cmp.Diff(lastWas, describe(t, last)); diff != "" {
				t.Fatalf("seed %d, commit %d: a reload changed the last valid fleet: %s", seed, commit, diff)
			}
			if got.Fleet != nil {
				last, lastWas, valid = got, describe(t, got), valid+1
			}
		}
	}
	if valid < seeds*commits/4 || valid > seeds*commits*9/10 {
		t.Errorf("%d of %d revisions were valid, too few or too many to tell", valid, seeds*commits)
	}
}
