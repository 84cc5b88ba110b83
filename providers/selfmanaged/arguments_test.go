package selfmanaged

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
)

func withServices(services string) string {
	return `selfManaged: {distribution: rke2, services: ` + services + `}`
}

// restarting plays the program and the service, on nodes whose own config has base.
func restarting(t *testing.T, ran *[]string, base ...string) pod {
	return func(node *corev1.Node, container corev1.Container) bool {
		content := container.Env[slices.IndexFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == "SLUICE_CONTENT" })]
		text, err := base64.StdEncoding.DecodeString(content.Value)
		check(t, err)
		var config map[string][]string
		check(t, yaml.Unmarshal(text, &config))
		args, written := slices.Clone(base), []string{node.Name, container.Command[0]}
		for _, key := range sortedKeys(config) {
			for _, pair := range config[key] {
				args, written = append(args, "--"+strings.TrimSuffix(key, "+"), pair), append(written, pair)
			}
		}
		setArgs(node, args)
		setReady(node, corev1.ConditionTrue)
		*ran = append(*ran, strings.Join(written, " "))
		return true
	}
}

const threeNodes = "a=1.32.4+rke2r1 s=1.32.4+rke2r1 w=1.32.4+rke2r1"

func TestArgumentsComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, withServices(`{}`), nodesAt(threeNodes)...)
		base := []string{"--kubelet-arg", "v=2", "--kubelet-arg", "max-pods=110"}
		for _, name := range []string{"a", "s", "w"} {
			w.client.Edit(name, func(node *corev1.Node) { setArgs(node, base) })
		}
		push := func(services string, want ...string) {
			t.Helper()
			var ran []string
			w.spec = manifest(t, withServices(services))
			w.finish(restarting(t, &ran, base...))
			same(t, services, ran, want...)
		}
		const kubelet = `kubelet: {extraArgs: {max-pods: 200, v: 2}, windowsExtraArgs: {max-pods: 60}}`
		push(`{kubeAPI: {extraArgsArray: {issuer: [b, a]}}, `+kubelet+`}`,
			"s sh issuer=b issuer=a max-pods=200", "a sh max-pods=200", "w powershell.exe max-pods=60")
		push(`{` + kubelet + `, kubeAPI: {extraArgsArray: '{"issuer": ["b", "a"]}'}}`)
		push(`{kubeAPI: {extraArgsArray: {issuer: [a, b]}}, `+kubelet+`}`, "s sh issuer=a issuer=b max-pods=200")
		push(`{kubeAPI: {extraArgsArray: {issuer: [a]}}, `+kubelet+`}`, "s sh issuer=a max-pods=200")
		push(`{}`, "s sh", "a sh", "w powershell.exe")
	})
}

func TestRejectedArgumentStopsAtTheFirstNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, withServices(`{kubelet: {extraArgs: {x: bad}}}`), nodesAt(threeNodes)...)
		var ran []string
		w.fails(func(node *corev1.Node, _ corev1.Container) bool {
			ran = append(ran, node.Name)
			return false
		}, "BackoffLimitExceeded")
		same(t, "nodes tried", ran, "s")

		w.spec = manifest(t, withServices(`{kubelet: {extraArgs: {x: good}}}`))
		same(t, "with the previous file back, the fix", w.outlook(), "service arguments")
		w.finish(restarting(t, &ran))
	})
}

func TestBrokenNodeIsRepairedFirst(t *testing.T) {
	for fix, want := range map[string][]string{
		`{kubelet: {extraArgs: {x: good}}}`: {"a sh x=good", "s sh x=good", "w powershell.exe x=good"},
		`{}`:                                {"a sh", "s sh"},
	} {
		for _, status := range []corev1.ConditionStatus{corev1.ConditionFalse, corev1.ConditionTrue} {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, withServices(`{kubelet: {extraArgs: {x: bad}}}`), nodesAt(threeNodes)...)
				var ran []string
				w.fails(func(node *corev1.Node, container corev1.Container) bool {
					restarting(t, &ran)(node, container)
					if node.Name == "a" {
						setReady(node, status)
					}
					return node.Name != "a"
				}, "BackoffLimitExceeded")
				if w.observed().Unhealthy == "" {
					t.Error("the cluster passes for healthy")
				}

				w.spec, ran = manifest(t, withServices(fix)), nil
				same(t, "steps", w.outlook(), "service arguments (repair)", "service arguments")
				w.finish(restarting(t, &ran))
				same(t, "Jobs", ran, want...)
			})
		}
	}
}

func TestArgumentThatTheCommandLineOverrides(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, withServices(`{kubelet: {extraArgs: {x: ours}}}`), nodesAt(threeNodes)...)
		failure := w.runStep(func(node *corev1.Node, _ corev1.Container) bool {
			setArgs(node, []string{"--kubelet-arg", "x=ours", "--kubelet-arg", "x=theirs"})
			return true
		})
		if failure == nil || !strings.Contains(failure.Message, "overrides them") {
			t.Errorf("the step ended with %v", failure)
		}
		same(t, "afterwards", w.outlook(), "ArgumentSetElsewhere")
	})
}
