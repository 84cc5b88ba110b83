package gke

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/container/v1"

	"sluice/providers"
	"sluice/schema"
)

// supportNotice is how long before the end of a minor's support a warning comes.
const supportNotice = 60 * 24 * time.Hour

// catalogueLife is how long a project's clusters share what GKE offers and supports.
const catalogueLife = 15 * time.Minute

var _ providers.Checker = (*provider)(nil)

// Check asks whether GKE offers the version that a step leads to, and how long it
// supports the one that the cluster runs.
func (p *provider) Check(ctx context.Context, target providers.Target, observed schema.Observed, step schema.Step) []schema.Finding {
	c := p.cluster(target)
	channel := cmp.Or(target.Spec.GKE.ReleaseChannel, deref(observed.GKE).ReleaseChannel, noChannel)
	to := schema.Version(step.To)
	switch step.Action {
	case schema.UpgradeControlPlane:
		return append([]schema.Finding{c.checkOffered(ctx, step, channel)}, c.checkSupport(ctx, observed, channel)...)
	case schema.UpgradePool, schema.UpgradeNodeImage:
		// A pool can always take its control plane's version, whatever the lists say.
		if to.Compare(observed.Version) == 0 || to.Compare(observed.Version) > 0 && (to == to.Minor() || to == plain(target.Spec.Version)) {
			return []schema.Finding{{Check: schema.CheckVersionOffered, Result: schema.ResultPass, Subject: step.Pool}}
		}
		return []schema.Finding{c.checkOffered(ctx, step, channel)}
	}
	return nil
}

func (c cluster) serverConfig(ctx context.Context) (*container.ServerConfig, error) {
	return c.offers.Get(ctx, c.parent(), func() (*container.ServerConfig, error) {
		return read(ctx, c.provider, c.api.GetServerConfig(c.parent()))
	})
}

func (c cluster) checkOffered(ctx context.Context, step schema.Step, channel string) schema.Finding {
	finding := schema.Finding{Check: schema.CheckVersionOffered, Result: schema.ResultUnknown, Subject: step.Pool}
	config, err := c.serverConfig(ctx)
	if err != nil {
		finding.Message = "GKE's versions cannot be read: " + explain(err).Error()
		return finding
	}
	offered, where := config.ValidMasterVersions, "in "+c.location
	if channel != noChannel {
		offered, where = nil, where+" on the "+channel+" channel"
		for _, each := range config.Channels {
			if channelName(deref(each).Channel) == channel {
				offered = each.ValidVersions
			}
		}
	}
	if step.Pool != "" {
		offered = slices.Concat(offered, config.ValidNodeVersions)
	}
	to := schema.Version(step.To)
	switch {
	case len(offered) == 0:
		finding.Message = "GKE lists no versions " + where
	case slices.ContainsFunc(offered, func(v string) bool { return to.Compare(schema.Version(v)) == 0 }):
		finding.Result = schema.ResultPass
	default:
		finding.Result = schema.ResultFail
		finding.Message = fmt.Sprintf("GKE does not offer %s %s: name a version that it does (%s), wait, or change gke.releaseChannel", to, where, nearest(offered, to))
	}
	return finding
}

// nearest lists a few builds of the version's minor, or else the minors on offer.
func nearest(offered []string, to schema.Version) string {
	var builds, minors []string
	for _, build := range offered {
		minor := schema.Version(build).Minor()
		if minor == to.Minor() && !slices.Contains(builds, build) {
			builds = append(builds, build)
		}
		if !slices.Contains(minors, string(minor)) {
			minors = append(minors, string(minor))
		}
	}
	if len(builds) == 0 {
		builds = minors
	}
	return strings.Join(builds[:min(len(builds), 4)], ", ")
}

// checkSupport is about the present minor, the only one whose dates the API tells.
func (c cluster) checkSupport(ctx context.Context, observed schema.Observed, channel string) []schema.Finding {
	minor := observed.Version.Minor()
	finding := schema.Finding{Check: schema.CheckEndOfSupport, Result: schema.ResultPass}
	info, err := c.support.Get(ctx, c.project+" "+string(minor), func() (*container.ClusterUpgradeInfo, error) {
		return read(ctx, c.provider, c.api.Clusters.FetchClusterUpgradeInfo(c.path()))
	})
	if err != nil {
		finding.Result, finding.Message = schema.ResultUnknown, "GKE's support dates cannot be read: "+explain(err).Error()
		return []schema.Finding{finding}
	}
	day := info.EndOfStandardSupportTimestamp
	if channel == "Extended" {
		day = info.EndOfExtendedSupportTimestamp
	}
	day, _, _ = strings.Cut(day, "T")
	end, err := time.Parse(time.DateOnly, day)
	if err != nil {
		return nil // Google has announced none.
	}
	if time.Until(end) < supportNotice {
		finding.Result = schema.ResultWarn
		finding.Message = fmt.Sprintf("the cluster runs %s, which GKE supports until %s; after that Google upgrades it outside any wave or window", minor, day)
	}
	return []schema.Finding{finding}
}
