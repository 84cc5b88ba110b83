package selfmanaged

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice/schema"
)

// FuzzNodeArguments takes any annotation, and wants a value that Sluice adds to any command line to be read back.
func FuzzNodeArguments(f *testing.F) {
	f.Add(`["agent","--kubelet-arg","max-pods=200","--debug"]`, "server", "60")
	f.Add(`["--kubelet-arg=--a+=b","--etcd-arg","c-=d","--kubelet-arg"]`, "--token=x", "--a=b,c")
	f.Add(`{}`, "--debug", "")
	f.Fuzz(func(t *testing.T, annotation, before, value string) {
		read := func(text string) map[string]flags {
			return annotatedArgs(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"rke2.io/node-args": text}}}, schema.RKE2)
		}
		if live := read(annotation); live != nil && len(live) != len(services) {
			t.Errorf("%s gives %v", annotation, live)
		}
		live := read(string(schema.ValueOf([]string{before, "agent", "--kubelet-arg", "ours=" + value})))
		if !slices.ContainsFunc(live["kubelet"]["ours"], func(got string) bool { return slices.Equal([]rune(got), []rune(value)) }) {
			t.Errorf("after %q, %q reads as %q", before, value, live["kubelet"]["ours"])
		}
	})
}

// FuzzDropIn wants any value to reach the node's file as it is, and as the flag's only one.
func FuzzDropIn(f *testing.F) {
	f.Add("60")
	f.Add("a: b\n- c # d")
	f.Add(" $(HOME) '\"")
	f.Fuzz(func(t *testing.T, value string) {
		var got map[string][]string
		text := dropIn{byService: map[string]flags{"kubelet": {"ours": {value}}}}.text()
		if err := yaml.Unmarshal([]byte(text), &got); err != nil || len(got) != 1 || !slices.Equal(got["kubelet-arg+"], []string{"ours=" + value}) {
			t.Errorf("%q is written as %q, and reads as %q: %v", value, text, got, err)
		}
	})
}

// FuzzRelease wants a channel's answer to count as a release only of one distribution, and to fit an image's tag.
func FuzzRelease(f *testing.F) {
	f.Add("v1.33.5+k3s1")
	f.Add("1.33.5+rke2r12")
	f.Add("v1.33.5-rc1+k3s1\n")
	tag := regexp.MustCompile(`^v1\.\d+\.\d+-\w+$`)
	f.Fuzz(func(t *testing.T, answer string) {
		version := parseVersion(answer)
		k3s, rke2 := isRelease(version, schema.K3s), isRelease(version, schema.RKE2)
		if version != "" && !strings.HasSuffix(answer, string(version)) || k3s && rke2 || (k3s || rke2) && !tag.MatchString("v"+strings.ReplaceAll(string(version), "+", "-")) {
			t.Errorf("%q reads as %q", answer, version)
		}
	})
}
