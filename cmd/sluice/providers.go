package main

import (
	"net/http"

	"sluice/providers/aks"
	"sluice/providers/eks"
	"sluice/providers/gke"
	"sluice/providers/nodes"
	"sluice/providers/selfmanaged"
	"sluice/reconciler"
)

// providerOptions is what a command adds to the environment's say.
type providerOptions struct {
	// AllowChannel says whether a Plan's channel may be asked. Nil allows all.
	AllowChannel func(url string) bool
	// Meter counts the requests to each cloud. Nil counts none.
	Meter meter
}

type meter func(cloud string) func(http.RoundTripper) http.RoundTripper

// transport is what goes round the requests to a cloud.
func (o providerOptions) transport(cloud string) func(http.RoundTripper) http.RoundTripper {
	metered := func(next http.RoundTripper) http.RoundTripper { return next }
	if o.Meter != nil {
		metered = o.Meter(cloud)
	}
	return func(next http.RoundTripper) http.RoundTripper { return withoutEcho{metered(next)} }
}

// cloudProviders takes credentials and endpoints from each SDK's usual chain.
func cloudProviders(o providerOptions) reconciler.Providers {
	plans := nodes.Options{AllowChannel: o.AllowChannel}
	return reconciler.Providers{
		"eks":         nodes.Wrap(eks.New(eks.Options{WrapTransport: o.transport("eks")}), plans),
		"aks":         nodes.Wrap(aks.New(aks.Options{WrapTransport: o.transport("aks")}), plans),
		"gke":         nodes.Wrap(gke.New(gke.Options{WrapTransport: o.transport("gke")}), plans),
		"selfManaged": nodes.Wrap(selfmanaged.New(selfmanaged.Options{}), plans),
	}
}
