package drift

import (
	"maps"
	"slices"
	"strings"

	"sluice/schema"
)

var (
	secretWords = []string{
		"password", "passwd", "passphrase", "secret", "token", "credential", "apikey", "accesskey", "privatekey", "licensekey", "connectionstring",
	}
	separators = strings.NewReplacer("-", "", "_", "", ".", "", " ", "", ":", "", "/", "")
)

// SecretKey reports whether the name of a tag, label or taint says that its value is a secret.
func SecretKey(key string) bool {
	key = separators.Replace(strings.ToLower(key))
	return slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(key, word) })
}

// Conceal returns a reading that is fit for status: tags and labels that are named as
// secrets have a short hash for a value. Keys that Git names, or Sluice owns, stay comparable.
func Conceal(observed schema.Observed, spec schema.ClusterSpec, owned map[string][]string) schema.Observed {
	conceal := func(values map[string]string) map[string]string {
		concealed := values
		for key, value := range values {
			if SecretKey(key) && !slices.Contains(keysOf(spec, owned), key) {
				concealed = maps.Clone(concealed)
				concealed[key] = schema.ShortHash(value)
			}
		}
		return concealed
	}
	observed.Tags, observed.NodePools = conceal(observed.Tags), maps.Clone(observed.NodePools)
	for name, pool := range observed.NodePools {
		if pool.Tags, pool.Labels = conceal(pool.Tags), conceal(pool.Labels); pool.EKS != nil && len(pool.EKS.ResourceTags) > 0 {
			pool.EKS = new(*pool.EKS)
			pool.EKS.ResourceTags = conceal(pool.EKS.ResourceTags)
		}
		observed.NodePools[name] = pool
	}
	return observed
}

func keysOf(spec schema.ClusterSpec, owned map[string][]string) []string {
	keys := slices.Concat(slices.Collect(maps.Values(owned))...)
	add := func(values map[string]string) { keys = slices.AppendSeq(keys, maps.Keys(values)) }
	add(spec.Tags)
	for _, pool := range spec.NodePools {
		add(pool.Tags)
		add(pool.Labels)
		if pool.Match != nil {
			add(pool.Match.Labels)
		}
		if pool.EKS != nil {
			add(pool.EKS.ResourceTags)
		}
	}
	return keys
}
