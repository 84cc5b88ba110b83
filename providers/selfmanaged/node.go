package selfmanaged

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"sluice/providers/internal/kube"
	"sluice/schema"
)

// runs reports whether a node's roles give it a service.
func runs(node *corev1.Node, s service, distribution schema.Distribution) bool {
	switch {
	case s.everywhere:
		return true
	case s.name == "etcd" && distribution != schema.Kubeadm:
		return kube.HasRole(node, "etcd")
	}
	return kube.ServesAPI(node)
}

var versionText = regexp.MustCompile(`^v?[0-9]+\.[0-9]+[-+.0-9A-Za-z]{0,64}$`)

// parseVersion gives "" for what is no Kubernetes version, as on a node that has yet to report.
func parseVersion(text string) schema.Version {
	if !versionText.MatchString(text) {
		return ""
	}
	return schema.Version(strings.TrimPrefix(text, "v"))
}

func versionOf(node *corev1.Node) schema.Version {
	return parseVersion(node.Status.NodeInfo.KubeletVersion)
}

func readiness(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{Status: corev1.ConditionUnknown, LastTransitionTime: node.CreationTimestamp}
}

func poolOf(node *corev1.Node) string {
	switch {
	case kube.ControlPlane(node):
		return serversPool
	case kube.Windows(node):
		return windowsPool
	}
	return agentsPool
}
