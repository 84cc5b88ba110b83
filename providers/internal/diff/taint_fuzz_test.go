package diff

import (
	"strings"
	"testing"

	"sluice/schema"
)

// FuzzTaintID wants every taint that Kubernetes allows to come back from its id.
func FuzzTaintID(f *testing.F) {
	f.Add("example.com/gpu", "true", "NoSchedule")
	f.Add("spot", "", "NoExecute")
	f.Fuzz(func(t *testing.T, key, value, effect string) {
		taint := schema.Taint{Key: key, Value: value, Effect: schema.TaintEffect(effect)}
		if got := TaintOfID(taint.ID(), value); got != taint && !strings.Contains(key, ":") {
			t.Errorf("%+v comes back as %+v", taint, got)
		}
	})
}
