package schema

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"sluice/schema/internal/typed"
)

func decodesAsJSONDoes[T any](t *testing.T, kind string) {
	compiled, err := compiledSchemas[kind]()
	if err != nil {
		t.Fatal(err)
	}
	random, decoded := rand.New(rand.NewPCG(3, 4)), 0
	docs := []any{
		map[string]any{"KIND": "a"},
		map[string]any{"kind": "\xff"},
		map[string]any{"metadata": map[string]any{"labels": map[string]any{"\xff": "a", "b": nil}}},
	}
	for range 4000 {
		docs = append(docs, invent(random, compiled.outline))
	}
	for _, doc := range docs {
		var got, want T
		text, err := json.Marshal(doc)
		if err != nil {
			t.Fatal(err)
		}
		err, wantErr := typed.Decode(doc, &got), json.Unmarshal(text, &want)
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s gives %+v and %v, want %+v and %v", text, got, err, want, wantErr)
		}
		if err == nil {
			decoded++
		}
	}
	if decoded < len(docs)/10 {
		t.Errorf("%s: only %d of %d documents could be decoded", kind, decoded, len(docs))
	}
}

func TestManifestsDecodeAsJSONDoes(t *testing.T) {
	decodesAsJSONDoes[Cluster](t, KindCluster)
	decodesAsJSONDoes[UpgradePolicy](t, KindUpgradePolicy)
	decodesAsJSONDoes[Settings](t, KindSettings)
	decodesAsJSONDoes[Plan](t, KindPlan)
}
