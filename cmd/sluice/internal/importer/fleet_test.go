package importer

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"sluice/providers/sandbox"
)

// planted is a secret that is in every fleet, and must be in no manifest.
const planted = "hunter2"

var (
	accounts      = []string{sandbox.AWSAccount, "444455556666"}
	regions       = []string{"eu-west-1", "us-east-1"}
	subscriptions = []string{sandbox.AzureSubscription, "1e100000-0000-0000-0000-000000000000"}
	projects      = []string{"shop", "shop-prod"}
	minors        = []string{"1.31", "1.32", "1.33", "1.34"}

	// lowerNames are good on every cloud, and some are what YAML or a tool reads as something else.
	lowerNames = []string{"prod", "prod-eu-west-1", "prod-2", "no", "null", "on", "y", "e1", "kustomization", "policy", strings.Repeat("x", 40)}
	mixedNames = append([]string{"Prod", "PROD", "prod_2", "a__b", "007", "1e3", "0x1F", "2026-12-01", "True", strings.Repeat("Y", 63)}, lowerNames...)

	labelKeys   = []string{"tier", "example.com/role", "no", "1.30", "007", "a.b_c-d", "Null"}
	labelValues = []string{"", "web", "true", "1.30", "1e3", "010", "off", "null", "2026-12-01", "1_000", "0o7"}
	tagKeys     = []string{"team", "Cost Centre", "a.b", "a:b", "1.30", "~", "yes", "größe", "#x", "aws:made", "hidden-title", "goog-x", "- a"}
	awsTagKeys  = append([]string{"<<", "k8s.io/cluster-autoscaler/enabled"}, tagKeys...)
	tagValues   = append([]string{" padded ", "a: b", "a #b", "*x", "&x", "!x", "{a}", "[a, b]", `"q"`, "it's", "日本語", "=", "@x", "|", "%", "${X}", "two\nlines", "tab\t", "12:30", "-", ".inf", "\u00a0", "\x1b[31m"}, labelValues...)
)

// dice makes random fleets.
type dice struct{ *rand.Rand }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func (d dice) some(most int, from ...string) (chosen []string) {
	for _, i := range d.Perm(len(from))[:min(d.IntN(most+1), len(from))] {
		chosen = append(chosen, from[i])
	}
	return chosen
}

func (d dice) pairs(keys, values []string) map[string]string {
	pairs := map[string]string{}
	for _, key := range d.some(4, keys...) {
		pairs[key] = pick(d, values...)
	}
	return pairs
}

func (d dice) tags(keys, values []string) map[string]string {
	tags := d.pairs(keys, values)
	tags["owner"], tags["db-password"] = "platform", planted
	return tags
}

// versions are a control plane's, and those that its pools may have.
func (d dice) versions() (string, []string) {
	i := 1 + d.IntN(len(minors)-1)
	return minors[i], []string{minors[i], minors[i], minors[i-1]}
}

func (d dice) eks() sandbox.EKSCluster {
	version, behind := d.versions()
	cluster := sandbox.EKSCluster{
		Name: pick(d, mixedNames...), Account: pick(d, accounts...), Region: pick(d, regions...), Version: version,
		Tags: d.tags(awsTagKeys, tagValues), Logging: d.some(3, "api", "audit", "scheduler"),
		EndpointAccess: pick(d, nil, &sandbox.EKSEndpointAccess{Private: true},
			&sandbox.EKSEndpointAccess{Public: true, CIDRs: []string{"203.0.113.0/24", "198.51.100.7/32"}}),
	}
	names := append([]string{"web", "web-2026010112000012340000000a", "web-2026020112000012340000000b", "gpu-20260101120000123400000001"}, mixedNames...)
	for i, name := range append(d.some(2, names[:4]...), d.some(2, names[4:]...)...) {
		least := d.IntN(3)
		group := sandbox.EKSGroup{
			Name: name, Version: pick(d, behind...), Size: sandbox.EKSSize{Min: least, Max: least + 4, Desired: least + d.IntN(4)},
			Labels: d.pairs(labelKeys, labelValues), Tags: d.tags(awsTagKeys, tagValues), MaxUnavailable: d.IntN(3),
		}
		for _, key := range d.some(2, labelKeys...) {
			group.Taints = append(group.Taints, sandbox.EKSTaint{Key: key, Value: pick(d, labelValues...), Effect: pick(d, "NO_SCHEDULE", "NO_EXECUTE", "PREFER_NO_SCHEDULE")})
		}
		switch template := fmt.Sprintf("nodes-%d-%d", d.Uint32(), i); d.IntN(4) {
		case 0:
			group.Template = &sandbox.EKSTemplate{Name: template, InstanceType: "m6i.large"}
		case 1:
			group.Template = &sandbox.EKSTemplate{Name: template, ImageID: "ami-0123456789abcdef0", UserData: "#!/bin/sh\njoin " + planted}
		case 2:
			group.InstanceTypes, group.CapacityType = []string{"m6i.large", "c6i.large"}, "SPOT"
		}
		cluster.Groups = append(cluster.Groups, group)
	}
	return cluster
}

func (d dice) aks() sandbox.AKSCluster {
	version, behind := d.versions()
	cluster := sandbox.AKSCluster{
		Name: pick(d, mixedNames...), Subscription: pick(d, subscriptions...), ResourceGroup: pick(d, "rg", "RG_(prod).1", "1.30"), Version: version,
		Tags: d.tags(tagKeys, tagValues), UpgradeChannel: pick(d, "", "", "none", "stable", "node-image"), Stopped: d.IntN(8) == 0,
	}
	for i, name := range append([]string{"system"}, d.some(3, "no", "null", "y", "e1", "abcdefghijkl")...) {
		pool := sandbox.AKSPool{
			Name: name, Version: pick(d, behind...), Size: pick(d, sandbox.AKSSize{Desired: 3}, sandbox.AKSSize{Min: 1, Max: 5, Desired: 2}, sandbox.AKSSize{Min: 2, Max: 2, Desired: 2}),
			Labels: d.pairs(labelKeys, labelValues), Tags: d.tags(tagKeys, tagValues),
			UpgradeSettings: sandbox.AKSUpgradeSettings{DrainTimeoutInMinutes: pick(d, 0, 30, 45), NodeSoakDurationInMinutes: pick(d, 0, 5)},
		}
		if i > 0 {
			pool.Priority = pick(d, "", "Spot")
			for _, key := range d.some(2, labelKeys...) {
				pool.Taints = append(pool.Taints, key+"="+pick(d, labelValues...)+pick(d, ":NoSchedule", ":NoExecute"))
			}
		}
		if pool.Priority == "" {
			pool.UpgradeSettings.MaxSurge = pick(d, "", "1", "33%")
		}
		cluster.Pools = append(cluster.Pools, pool)
	}
	return cluster
}

func (d dice) gke() sandbox.GKECluster {
	keys, values := []string{"team", "no", "null", "größe", "a_b", "goog-terraform-provisioned"}, []string{"", "true", "010", "1e3", "1_000", "日本語", "-", "2026-12-01"}
	version, behind := d.versions()
	cluster := sandbox.GKECluster{
		Name: pick(d, lowerNames...), Project: pick(d, projects...), Location: pick(d, "europe-west1", "europe-west1-b"), Version: version,
		Tags: d.tags(keys, values), ReleaseChannel: pick(d, "", "REGULAR"), Autopilot: d.IntN(6) == 0,
	}
	if cluster.Autopilot {
		cluster.Location = "us-central1"
		return cluster
	}
	for _, name := range d.some(3, lowerNames...) {
		pool := sandbox.GKEPool{
			Name: name, Version: pick(d, behind...), Size: pick(d, sandbox.GKESize{Desired: 3}, sandbox.GKESize{Min: 0, Max: 9, Desired: 3}),
			Spot: d.IntN(3) == 0, ImageType: pick(d, "", "UBUNTU_CONTAINERD"), Labels: d.pairs(labelKeys, labelValues), Tags: d.tags(keys, values),
			BlueGreen: pick(d, nil, nil, &sandbox.GKEBlueGreen{BatchNodes: 1, BatchSoak: "60s"}),
		}
		for _, key := range d.some(2, labelKeys...) {
			pool.Taints = append(pool.Taints, sandbox.GKETaint{Key: key, Value: pick(d, labelValues...), Effect: pick(d, "NO_SCHEDULE", "NO_EXECUTE")})
		}
		cluster.Pools = append(cluster.Pools, pool)
	}
	return cluster
}

// unique makes n clusters that the cloud can tell apart.
func unique[C any](n int, roll func() C, id func(C) string) (clusters []C) {
	for seen := map[string]bool{}; len(clusters) < n; {
		if cluster := roll(); !seen[id(cluster)] {
			seen[id(cluster)], clusters = true, append(clusters, cluster)
		}
	}
	return clusters
}

func (d dice) fleet(each int) sandbox.Seed {
	return sandbox.Seed{
		EKS: unique(each, d.eks, func(c sandbox.EKSCluster) string { return c.Account + c.Region + c.Name }),
		AKS: unique(each, d.aks, func(c sandbox.AKSCluster) string { return strings.ToLower(c.Subscription + c.ResourceGroup + c.Name) }),
		GKE: unique(each, d.gke, func(c sandbox.GKECluster) string { return c.Project + "/" + c.Location + "/" + c.Name }),
	}
}
