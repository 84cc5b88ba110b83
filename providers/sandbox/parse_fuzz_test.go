package sandbox

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"sluice/schema"
)

// FuzzSeed wants a seed that passes the check to be one that a sandbox takes whole.
func FuzzSeed(f *testing.F) {
	f.Add(`eks: [{name: a, version: "1.32", groups: [{name: g, template: {sshKey: k}}], autoScalingGroups: [{name: s}]}]`)
	f.Add("aks: [{name: a, pools: [{name: p, size: {min: 1, max: 3}}]}]\ngke: [{name: a, pools: [{name: p, blueGreen: {batchSoak: 1m}}]}]")
	f.Add("eks: [~, {name: a}, {name: a}]")
	f.Fuzz(func(t *testing.T, text string) {
		if manyDigits.MatchString(text) {
			t.Skip("a group would get that many instances")
		}
		seed, err := parseSeed([]byte(text))
		if err != nil {
			return
		}
		s := New(Options{})
		if err := s.Seed(seed); err != nil {
			t.Fatal(err)
		}
		if got, want := len(s.EKS().Clusters())+len(s.AKS().Clusters())+len(s.GKE().Clusters()), len(seed.EKS)+len(seed.AKS)+len(seed.GKE); got != want {
			t.Errorf("%d of %d clusters were made", got, want)
		}
	})
}

var manyDigits = regexp.MustCompile(`[0-9][0-9a-fA-FxX_.+]{4}|[0-9][eE]`)

// FuzzRequest wants any request to be answered, and one that is refused to change nothing.
func FuzzRequest(f *testing.F) {
	const azureCluster = "/subscriptions/" + AzureSubscription + "/resourceGroups/sandbox/providers/Microsoft.ContainerService/managedClusters/a"
	f.Add("eks", "POST", "/clusters/a/updates", `{"version": "1.35"}`)
	f.Add("eks", "POST", "/clusters/a/node-groups/p/update-config", `{"scalingConfig": {"minSize": 9}}`)
	f.Add("ec2", "POST", "/", "Action=CreateLaunchTemplate&LaunchTemplateName=web&LaunchTemplateData.KeyName=ops")
	f.Add("autoscaling", "POST", "/", "Action=DescribeAutoScalingGroups&MaxRecords=0")
	f.Add("", "PUT", azureCluster+"/agentPools/p?api-version=1", `{"properties": {"orchestratorVersion": "1.2"}}`)
	f.Add("", "PUT", "/v1/projects/sandbox/locations/europe-west1-b/clusters/a", `{"update": {"desiredMasterVersion": "1.28"}}`)
	f.Fuzz(func(t *testing.T, awsService, method, path, body string) {
		request, err := http.NewRequestWithContext(t.Context(), method, URL+path, strings.NewReader(body))
		if err != nil || manyDigits.MatchString(body) || strings.HasPrefix(request.URL.Path, "/_sandbox/") {
			t.Skip()
		}
		request.Header.Set("Authorization", "Bearer Credential=test/20270101/"+AWSRegion+"/"+awsService+"/aws4_request")
		s := New(Options{})
		if err := s.Seed(Seed{
			EKS: []EKSCluster{{Name: "a", Groups: []EKSGroup{{Name: "p"}}}},
			AKS: []AKSCluster{{Name: "a", Pools: []AKSPool{{Name: "p"}}}},
			GKE: []GKECluster{{Name: "a", Pools: []GKEPool{{Name: "p"}}}},
		}); err != nil {
			t.Fatal(err)
		}
		state := func() schema.Value {
			return schema.ValueOf(s.EKS().Clusters()) + schema.ValueOf(s.AKS().Clusters()) + schema.ValueOf(s.GKE().Clusters()) + schema.ValueOf(s.Writes())
		}
		before := state()
		response, err := s.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if s.Advance(time.Hour); response.StatusCode >= http.StatusBadRequest && state() != before {
			t.Errorf("refused with %d, and left %s", response.StatusCode, state())
		}
	})
}
