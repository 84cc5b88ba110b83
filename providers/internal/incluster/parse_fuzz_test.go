package incluster

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// FuzzMetrics wants a requested API to be found, whatever the lines before it hold.
func FuzzMetrics(f *testing.F) {
	const requested = deprecatedMetric + `group="batch",removed_release="1.25",resource="cronjobs",subresource="",version="v1beta1"} `
	f.Add("# HELP apiserver_requested_deprecated_apis\r")
	f.Add(requested + "NaN")
	f.Add(deprecatedMetric + `group="`)
	f.Fuzz(func(t *testing.T, before string) {
		found, err := requestedDeprecated(strings.NewReader(before[:min(len(before), 1<<16)] + "\n" + requested + "1\n"))
		if err != nil || found["batch/v1beta1 cronjobs"] != "1.25" {
			t.Errorf("after %q: %v, %v", before, found, err)
		}
	})
}

// FuzzKubeletVersion wants a vendor's suffix never to change the minor.
func FuzzKubeletVersion(f *testing.F) {
	f.Add(uint8(33), "-eks-113cf36")
	f.Add(uint8(9), "+rke2r1")
	f.Fuzz(func(t *testing.T, minor uint8, suffix string) {
		var node corev1.Node
		node.Status.NodeInfo.KubeletVersion = fmt.Sprintf("v1.%d.5%s", minor, suffix)
		if got := minorOf(&node); string(got) != fmt.Sprintf("1.%d", minor) {
			t.Errorf("%q gives %q", node.Status.NodeInfo.KubeletVersion, got)
		}
	})
}
