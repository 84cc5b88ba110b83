package gke

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/api/container/v1"

	"sluice/providers/internal/fault"
	"sluice/schema"
)

// GKE does not report how many nodes a pool has: only Compute Engine does. So that a
// refresh stays at one call, that is asked only where a decision hangs on the count,
// and again only when the cluster has changed or countLife has passed.
const countLife = 10 * time.Minute

// tally is a project's instance groups at one moment.
type tally struct {
	sizes  map[string]int32 // By ZONE/NAME.
	err    error
	stamps map[string]string // By LOCATION/NAME of the cluster.
	at     time.Time
}

// counts holds each project's last tally.
type counts struct{ byProject sync.Map }

func (c *counts) forget(project string) { c.byProject.Delete(project) }

// counter counts for one refresh, with at most one new tally.
type counter struct {
	*provider
	project string
	listed  map[string]*container.Cluster
	fresh   *tally
}

func (p *provider) counter(project string, listed map[string]*container.Cluster) *counter {
	return &counter{provider: p, project: project, listed: listed}
}

// need says how much hangs on a pool's count.
type need int

const (
	unneeded need = iota
	// useful counts make a step more exact, and an estimate will do.
	useful
	// required counts are compared with Git.
	required
)

func needOf(spec schema.NodePool, pool schema.ObservedPool) need {
	size := deref(spec.Size)
	ranged := size.Min != nil && size.Max != nil && *size.Min < *size.Max
	_, percent := deref(spec.Upgrade).BatchSize.Number()
	switch {
	case spec.Absent || spec.Ignore:
		return unneeded
	case size.Desired != nil, !pool.GKE.Autoscaled && size != (schema.Size{}) && !ranged:
		return required
	case size.Min != nil && *size.Min != pool.Min, size.Max != nil && *size.Max != pool.Max,
		percent && mayRoll(spec, pool):
		return useful
	}
	return unneeded
}

// mayRoll reports whether Git asks for something that takes new nodes.
func mayRoll(spec schema.NodePool, pool schema.ObservedPool) bool {
	gke := deref(spec.GKE)
	differs := func(want, have string) bool { return want != "" && want != have }
	return pool.Version.Compare(goal(spec, pool.Version)) < 0 || differs(spec.InstanceType, pool.InstanceType) ||
		differs(gke.ImageType, pool.GKE.ImageType) || differs(gke.DiskType, pool.GKE.DiskType) ||
		gke.DiskSize != nil && *gke.DiskSize != pool.GKE.DiskSize ||
		slices.ContainsFunc(names(spec.Tags), func(key string) bool { return spec.Tags[key] != pool.Tags[key] })
}

// needIn looks at every entry that may be the pool's, as the spec is not bound yet.
func needIn(spec schema.ClusterSpec, name string, pool schema.ObservedPool) need {
	if entry, listed := spec.NodePools[name]; listed && entry.Match == nil {
		return needOf(entry, pool)
	}
	most := unneeded
	if spec.OtherPools == schema.OtherPoolsUpgrade {
		most = needOf(schema.NodePool{Version: spec.Version, NodeImage: spec.NodeImage, Upgrade: spec.Upgrade}, pool)
	}
	for _, entry := range spec.NodePools {
		if entry.Match != nil && strings.HasPrefix(name, entry.Match.NamePrefix) {
			most = max(most, needOf(entry, pool))
		}
	}
	return most
}

// count replaces the estimates of the pools that need better.
func (c *counter) count(ctx context.Context, live *container.Cluster, spec schema.ClusterSpec, pools map[string]schema.ObservedPool) error {
	for _, livePool := range live.NodePools {
		pool, ours := pools[livePool.Name]
		if !ours || spec.Absent {
			continue
		}
		if need := needIn(spec, livePool.Name, pool); need != unneeded {
			counted, err := c.tally(ctx, live, need).count(livePool, pool)
			if err != nil && need == required {
				return err
			}
			pools[livePool.Name] = counted
		}
	}
	return nil
}

func (c *counter) tally(ctx context.Context, live *container.Cluster, need need) *tally {
	if c.fresh != nil {
		return c.fresh
	}
	if kept, ok := c.counts.byProject.Load(c.project); ok {
		t := kept.(*tally)
		if time.Since(t.at) < countLife && t.stamps[locationOf(live)+"/"+live.Name] == stamp(live) && (t.err == nil || need == useful) {
			return t
		}
	}
	c.fresh = c.takeTally(ctx, c.project)
	for key, live := range c.listed {
		c.fresh.stamps[key] = stamp(live)
	}
	c.counts.byProject.Store(c.project, c.fresh)
	return c.fresh
}

// stamp changes when a cluster's pools may have changed their size.
func stamp(live *container.Cluster) string {
	parts := []string{fmt.Sprint(live.CurrentNodeCount)}
	for _, pool := range live.NodePools {
		parts = append(parts, deref(pool).Name, deref(pool).Status, deref(pool).Etag)
	}
	return strings.Join(parts, " ")
}

type groupPage struct {
	Items map[string]struct {
		InstanceGroupManagers []struct {
			Name       string
			TargetSize int32
		}
	}
	NextPageToken string
}

func (p *provider) takeTally(ctx context.Context, project string) *tally {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	t := &tally{sizes: map[string]int32{}, stamps: map[string]string{}, at: time.Now()}
	address := p.options.base("compute") + "compute/v1/projects/" + url.PathEscape(project) + "/aggregated/instanceGroupManagers?"
	query := url.Values{"returnPartialSuccess": {"true"}, "fields": {"nextPageToken,items/*/instanceGroupManagers(name,targetSize)"}}
	for {
		page, err := fetch[groupPage](ctx, p, http.MethodGet, address+query.Encode(), nil)
		if err != nil {
			cause := explain(err)
			t.err = fault.New(cause.Kind, cause.Reason, "a pool's size is in Git, and Compute Engine cannot be asked for it: "+cause.Message)
			return t
		}
		for scope, item := range page.Items {
			for _, group := range item.InstanceGroupManagers {
				t.sizes[lastPart(scope)+"/"+group.Name] = group.TargetSize
			}
		}
		if page.NextPageToken == "" {
			return t
		}
		query.Set("pageToken", page.NextPageToken)
	}
}

// count returns the pool with its live size, or as it was and why.
func (t *tally) count(live *container.NodePool, pool schema.ObservedPool) (schema.ObservedPool, error) {
	if t.err != nil {
		return pool, t.err
	}
	var nodes int32
	for _, link := range live.InstanceGroupUrls {
		if slices.Contains(blueGreenInfo(live).GreenInstanceGroupUrls, link) {
			continue
		}
		_, group, _ := strings.Cut(link, "/zones/")
		size, listed := t.sizes[strings.Replace(group, "/instanceGroupManagers/", "/", 1)]
		if !listed && live.Status == "RUNNING" {
			return pool, fault.New(fault.Unavailable, "MissingZones", "Compute Engine's list leaves out an instance group of pool "+live.Name)
		}
		nodes += size
	}
	pool.GKE, pool.Nodes = new(*pool.GKE), nodes
	if pool.GKE.Counted = true; !pool.GKE.Autoscaled {
		pool.Min, pool.Max = nodes, nodes
	}
	return pool, nil
}

// shares estimates each pool's size by sharing out the cluster's nodes. A pool with no
// autoscaler is taken to be as it began, unless there is no other to hold the rest.
func shares(live *container.Cluster) map[string]int32 {
	nodes := map[string]int32{}
	autoscaled := slices.ContainsFunc(live.NodePools, func(p *container.NodePool) bool { return deref(p.Autoscaling).Enabled })
	rest, weights, total := live.CurrentNodeCount, map[*container.NodePool]int64{}, int64(0)
	for _, pool := range live.NodePools {
		initial := pool.InitialNodeCount * int64(max(len(zonesOf(live, pool)), 1))
		if nodes[pool.Name] = int32(initial); autoscaled && !deref(pool.Autoscaling).Enabled {
			rest -= initial
			continue
		}
		weights[pool] = max(initial, 1)
		total += weights[pool]
	}
	for pool, weight := range weights {
		if rest > 0 {
			nodes[pool.Name] = int32(rest * weight / total)
		}
		if least, most := bounds(live, pool); most > 0 {
			nodes[pool.Name] = min(max(nodes[pool.Name], least), most)
		}
	}
	return nodes
}
