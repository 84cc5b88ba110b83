package gke

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"sluice/providers"
	"sluice/providers/internal/fault"
	"sluice/schema"
)

var _ providers.Examiner = (*provider)(nil)

// permissions are what run needs beyond listing clusters.
var permissions = []struct {
	names   []string
	lacking schema.Result
	purpose string
}{
	{[]string{"container.clusters.get", "container.clusters.update", "container.operations.get", "container.operations.list"}, schema.ResultFail, "to change clusters"},
	{[]string{"container.clusters.create", "container.clusters.delete"}, schema.ResultWarn, "to create and delete clusters"},
}

// Examine tries the reads, and asks Resource Manager about the writes.
func (p *provider) Examine(ctx context.Context, target providers.Target) []schema.Finding {
	c := p.cluster(target)
	tried := func(check, permission string, failing schema.Result, err error) schema.Finding {
		finding := schema.Finding{Check: check, Result: schema.ResultPass, Subject: c.project}
		if err != nil {
			finding.Result, finding.Message = failing, err.Error()
		}
		if err != nil && explain(err).Kind == fault.Refused {
			finding.Message += " Grant " + permission + " in project " + c.project + "."
		}
		return finding
	}
	_, err := p.list(ctx, c.project, "-")
	findings := []schema.Finding{tried("ListClusters", "container.clusters.list", schema.ResultFail, err)}
	if err != nil {
		return findings
	}
	findings = append(findings, tried("CountNodes", "compute.instanceGroupManagers.list", schema.ResultWarn, p.takeTally(ctx, c.project).err))
	if target.Spec.Mode == schema.ModeObserve {
		return findings
	}
	return append(findings, c.examineWrites(ctx))
}

func (c cluster) examineWrites(ctx context.Context) schema.Finding {
	type list struct {
		Permissions []string `json:"permissions"`
	}
	var asked list
	for _, group := range permissions {
		asked.Permissions = append(asked.Permissions, group.names...)
	}
	finding := schema.Finding{Check: "ChangeClusters", Result: schema.ResultPass, Subject: c.project}
	address := c.options.base("cloudresourcemanager") + "v1/projects/" + url.PathEscape(c.project) + ":testIamPermissions"
	granted, err := fetch[list](ctx, c.provider, http.MethodPost, address, []byte(schema.ValueOf(asked)))
	if err != nil {
		finding.Result = schema.ResultUnknown
		finding.Message = "the permissions to write cannot be tested, which takes the Cloud Resource Manager API: " + err.Error()
		return finding
	}
	for _, group := range permissions {
		if lacks := slices.DeleteFunc(slices.Clone(group.names), func(name string) bool { return slices.Contains(granted.Permissions, name) }); len(lacks) > 0 {
			finding.Result = group.lacking
			finding.Message = group.purpose + ", grant " + strings.Join(lacks, ", ") + "; examples/permissions/google-full.yaml is a role that has all"
			break
		}
	}
	return finding
}
