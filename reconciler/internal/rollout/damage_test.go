package rollout

import (
	"testing"
	"time"

	"sluice/schema"
)

func TestWhichRecordsCountAsRewound(t *testing.T) {
	since := time.Date(2027, 1, 5, 9, 0, 0, 0, time.UTC)
	record := func(ended int, running ...schema.RunningStep) *schema.ClusterStatus {
		return &schema.ClusterStatus{Running: running, Memory: schema.Memory{Since: since, Ended: ended}}
	}
	claimed := schema.RunningStep{Claim: "a"}
	atBatch := func(batch int) schema.RunningStep {
		return schema.RunningStep{Claim: "a", Operation: &schema.Operation{Batch: batch}}
	}
	for name, test := range map[string]struct {
		was, is *schema.ClusterStatus
		want    bool
	}{
		"a first record":           {nil, record(0), false},
		"a step that ended":        {record(1, atBatch(2)), record(2), false},
		"a claim given up":         {record(1, claimed), record(1), false},
		"the next batch":           {record(1, atBatch(2)), record(1, atBatch(3)), false},
		"a record begun afresh":    {record(3), &schema.ClusterStatus{Memory: schema.Memory{Since: since.Add(time.Hour)}}, false},
		"an end undone":            {record(2), record(1, atBatch(2)), true},
		"an earlier batch":         {record(1, atBatch(2)), record(1, atBatch(1)), true},
		"an operation forgotten":   {record(1, atBatch(0)), record(1, claimed), true},
		"a started step forgotten": {record(1, atBatch(0)), record(1), true},
	} {
		if got := Rewound(test.was, test.is); got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestAPlanThatIsFirstSeenDoneStartsTheSoak(t *testing.T) {
	with := func(plan schema.ObservedPlan) *schema.Observed {
		return &schema.Observed{Kubernetes: &schema.ObservedKubernetes{Plans: map[string]schema.ObservedPlan{"os": plan}}}
	}
	done := with(schema.ObservedPlan{Hash: "new"})
	for name, test := range map[string]struct {
		was, is *schema.Observed
		want    bool
	}{
		"new in Git":      {&schema.Observed{}, done, true},
		"changed in Git":  {with(schema.ObservedPlan{Hash: "old"}), done, true},
		"done before":     {done, done, false},
		"still to be run": {&schema.Observed{}, with(schema.ObservedPlan{Hash: "new", Remaining: 2}), false},
		"gone from Git":   {done, &schema.Observed{}, false},
	} {
		now, is := time.Date(2027, 1, 5, 9, 0, 0, 0, time.UTC), &schema.ClusterStatus{Observed: test.is}
		noteUnrecordedWork(&schema.ClusterStatus{Observed: test.was}, is, now)
		if got := is.Memory.UpgradedAt.Equal(now); got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestWhatElseARewoundRecordTells(t *testing.T) {
	began := time.Date(2027, 1, 5, 9, 0, 0, 0, time.UTC)
	was := &schema.ClusterStatus{
		Running: []schema.RunningStep{{Claim: "running"}}, History: []schema.FinishedStep{{StartedAt: began}},
		Memory: schema.Memory{RecoveredAt: began},
	}
	for claim, test := range map[string]struct {
		at   time.Time
		want bool
	}{"running": {began.Add(time.Hour), false}, "ended": {began, false}, "another's": {began.Add(2 * time.Hour), true}} {
		if got := ClaimedSince(was, &schema.ClusterStatus{Running: []schema.RunningStep{{Claim: claim, ClaimedAt: test.at}}}); got != test.want {
			t.Errorf("the claim %s counts as new: %v", claim, got)
		}
	}
	if earlier := (&schema.ClusterStatus{}); !GateForgotten(was, earlier) || GateForgotten(earlier, was) || GateForgotten(was, was) {
		t.Error("only a record from before the gate's recovery has forgotten it")
	}
}
