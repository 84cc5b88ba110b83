package aks

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"sluice/providers"
	"sluice/providers/sandbox"
)

func TestUnknownFieldsSurviveAPut(t *testing.T) {
	const future = `properties: {future: {list: [1, null], flag: false}}`
	inWorld(t, `version: "1.32", `+future+`, pools: [{name: app, `+future+`}]`, func(w *world) {
		before := w.state()
		w.converge(`version: "1.33", tags: {a: b}, `+app(`upgrade: {pause: 1m}`), w.Perform)
		equal(w.T, w.state().Properties["future"], before.Properties["future"])
		equal(w.T, w.state().Pools["app"].Properties["future"], before.Properties["future"])
		var changed []string
		for _, write := range w.cloud.Writes() {
			for _, change := range write.Changes {
				changed = append(changed, change.Field)
			}
		}
		equal(w.T, changed, []string{"tags.a", "upgradeSettings.nodeSoakDurationInMinutes", "kubernetesVersion", "orchestratorVersion"})
	})
}

func TestFailedUpgradeKeepsItsKeyAndCanBeRetried(t *testing.T) {
	for name, s := range map[string]struct{ seed, spec string }{
		"control plane": {`version: "1.32"`, `version: "1.34", nodePools: {system: {}}`},
		"pool":          {`version: "1.33", pools: [{name: app, version: "1.32"}]`, `version: "1.34", ` + app(``)},
		"image":         {oldPool, `nodePools: {sys: {nodeImage: {releasedAfter: "2026-12-01"}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, s.seed, func(w *world) {
				w.inject(sandbox.Fault{Kind: sandbox.UpdateFails, Times: 1, Code: "Stuck", Message: "Budget web holds pod web-1."})
				task := w.Claim(s.spec)
				equal(w.T, w.Perform(task), &providers.Error{Reason: "Stuck", Message: "The upgrade did not complete. Budget web holds pod web-1."})
				// Any PUT would set the upgrade going again, so even tags wait for it.
				spec := s.spec + `, tags: {a: b}`
				equal(w.T, w.Claim(spec).Step.Key(), task.Step.Key())
				w.converge(spec, w.Perform)
			})
		})
	}
}

func TestLongerDrainTimeoutGoesWithTheRepeatedUpgrade(t *testing.T) {
	inWorld(t, `version: "1.33", pools: [{name: app, version: "1.32"}]`, func(w *world) {
		w.inject(sandbox.Fault{Kind: sandbox.UpdateFails, Times: 1})
		first := w.Claim(app(`version: "1.33"`))
		equal(w.T, w.Perform(first).Reason, "InternalOperationError")
		spec := app(`version: "1.33", upgrade: {drainTimeout: 2h}, labels: {a: b}`)
		equal(w.T, outline(w.Plan(spec)), []string{"UpgradePool app 1.33", "UpdatePool app"})
		equal(w.T, w.Claim(spec).Step.Key() == first.Step.Key(), false)
		equal(w.T, outline(w.Plan(app(`version: "1.32", labels: {a: b}`))), []string{"!Unhealthy"})
		w.converge(spec, w.Perform)
	})
}

func TestFailedPoolHoldsTheControlPlane(t *testing.T) {
	inWorld(t, twoPools, func(w *world) {
		check(w.T, w.cloud.AKS().Degrade("prod", "app", "QuotaExceeded", "No cores."))
		equal(w.T, w.observe(``).NodePools["app"].Unhealthy, "QuotaExceeded: No cores.")
		equal(w.T, outline(w.Plan(`version: "1.33", nodePools: {sys: {}, app: {}}`)), []string{"!Unhealthy", "!Unhealthy"})
	})
}

func TestStartLooksAgain(t *testing.T) {
	for name, s := range map[string]struct {
		meanwhile func(sandbox.AKSConsole) error
		want      error
	}{
		"upgraded": {func(c sandbox.AKSConsole) error { return c.UpgradeControlPlane("prod", "1.34") }, providers.ErrStale},
		"deleted":  {func(c sandbox.AKSConsole) error { return c.DeleteCluster("prod") }, providers.ErrStale},
		"busy":     {func(c sandbox.AKSConsole) error { return c.Maintain("prod", time.Hour) }, providers.ErrBusy},
	} {
		// Before Start's read, and between that and its PUT.
		for _, method := range []string{http.MethodGet, http.MethodPut} {
			t.Run(name+"/"+method, func(t *testing.T) {
				inWorld(t, twoPools, func(w *world) {
					task := w.Claim(`version: "1.33"`)
					p := through(func(r *http.Request) (*http.Response, error) {
						if r.Method == method {
							check(w.T, s.meanwhile(w.cloud.AKS()))
						}
						return w.cloud.RoundTrip(r)
					})
					if _, err := p.Start(w.Context(), task); !turnedAway(err) || method == http.MethodGet && !errors.Is(err, s.want) {
						w.Fatalf("got %v", err)
					}
					equal(w.T, len(w.cloud.Writes()), 0)
				})
			})
		}
	}
}

func TestRefusalsOfAWrite(t *testing.T) {
	for _, s := range []struct {
		status int
		code   string
		waits  bool
	}{
		{409, "OperationNotAllowed", true}, {400, "OperationNotAllowed", false}, {409, "ScopeLocked", false},
		{429, "Throttled", true}, {401, "ExpiredAuthenticationToken", true}, {403, "AuthorizationFailed", false},
	} {
		inWorld(t, twoPools, func(w *world) {
			puts := 0
			_, err := through(func(r *http.Request) (*http.Response, error) {
				if r.Method != http.MethodPut {
					return w.cloud.RoundTrip(r)
				}
				puts++
				return reply(r, s.status, `{"code": "`+s.code+`", "message": "No."}`), nil
			}).Start(w.Context(), w.Claim(`tags: {a: b}`))
			_, permanent := errors.AsType[*providers.Error](err)
			if puts != 1 || errors.Is(err, providers.ErrBusy) != s.waits || permanent == s.waits || !strings.Contains(err.Error(), s.code) {
				w.Errorf("%d %s: %d PUTs, %v", s.status, s.code, puts, err)
			}
		})
	}
}

func TestSlowWorkAndStaleReadsAreStillRunning(t *testing.T) {
	for _, fault := range []sandbox.Fault{{Kind: sandbox.SlowUpdate, Duration: 6 * time.Hour}, {Kind: sandbox.StaleReads, Duration: 2 * time.Minute}} {
		inWorld(t, twoPools, func(w *world) {
			w.inject(fault)
			w.converge(`version: "1.33", nodePools: {sys: {}, app: {}}`, w.Perform)
		})
	}
}

func TestImageThatAKSDoesNotHaveRollsNothing(t *testing.T) {
	for image, reason := range map[string]string{`{releasedAfter: "2027-06-01"}`: "NoNewerImage", "AKSUbuntu-2204gen2containerd-202611.03.0": "ImageNotOffered"} {
		inWorld(t, oldPool, func(w *world) {
			_, err := w.Start(w.Context(), w.Claim(`nodePools: {sys: {nodeImage: `+image+`}}`))
			equal(w.T, reasonOf(err), reason)
			equal(w.T, len(w.cloud.Writes()), 0)
		})
	}
}
