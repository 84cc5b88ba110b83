package reconciler

import (
	"testing"
	"time"

	"sluice/schema"
)

func TestAReadingWithNoNewsKeepsTheRecord(t *testing.T) {
	inWorld(t, func(w *world) {
		w.seed("a", "1.31", "web")
		w.push("a.yaml", cluster("a", "", `tags: {team: git}, nodePools: {web: {}}`))
		l := w.newLoop()
		stop := w.background(l)
		w.untilState(schema.InSync, "a")
		w.wait(5 * time.Minute)
		w.must(w.cloud.EKS().Tag("a", "", map[string]string{"team": "edited"}))
		w.until("the tag to be put back", func() bool { return w.actual("a").Tags["team"] == "git" })
		w.wait(5 * time.Minute)
		stop()

		if read := w.status("a").ObservedAt; !l.records["a"].ObservedAt.Before(read.Add(2 * time.Minute)) {
			t.Errorf("the record is from %v, though nothing has changed since %v", l.records["a"].ObservedAt, read)
		}
		if l.mine["a"].steady != l.records["a"] {
			t.Error("the next reading would be compared in full")
		}
	})
}
