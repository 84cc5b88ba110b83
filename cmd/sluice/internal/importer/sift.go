package importer

import (
	"maps"
	"regexp"
	"slices"

	"sluice/schema"
	"sluice/schema/secret"
)

var (
	// toolKey is a key that a cloud or a tool writes for itself.
	toolKey = regexp.MustCompile(`^(goog-|eks:|(alpha\.)?eksctl\.(io|cluster\.k8s\.io)/|eks\.amazonaws\.com/|cloud\.google\.com/gke-|components\.gke\.io/)`)
	// stampKey is a key whose value a pipeline renews at each run.
	stampKey = regexp.MustCompile(`(?i)(^|[^a-z])(last.?(modified|updated?|applied|deployed|run|seen)|(updated|modified|deployed|applied).?(at|on|by)|timestamp|(git.?)?commit(.?(id|sha|hash))?|git.?(sha|modifiers)|(build|run|pipeline).?(id|number))($|[^a-z])`)
	// switchValue is too plain to be a secret, whatever its key.
	switchValue = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|enabled|disabled|)$`)
)

// siftKeys leaves out the tags, labels and taints that should not be in Git. Sluice
// leaves a key that it does not own as it is, so that loses nothing.
func (d *draft) siftKeys() {
	d.Spec.Tags = d.sift("tags", d.Spec.Tags)
	for _, name := range slices.Sorted(maps.Keys(d.Spec.NodePools)) {
		pool, path := d.Spec.NodePools[name], "nodePools."+name
		pool.Tags, pool.Labels = d.sift(path+".tags", pool.Tags), d.sift(path+".labels", pool.Labels)
		pool.Taints = slices.DeleteFunc(slices.Clone(pool.Taints), func(t schema.Taint) bool {
			return len(d.sift(path+".taints", map[string]string{t.Key: t.Value})) == 0
		})
		d.Spec.NodePools[name] = pool
	}
}

func (d *draft) sift(path string, live map[string]string) map[string]string {
	kept := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(live)) {
		switch value := live[key]; {
		case toolKey.MatchString(key):
		case secret.In(value), secret.Named(key) && !switchValue.MatchString(value):
			d.note("left out %s.%s, which may be a secret", path, key)
		case stampKey.MatchString(key):
			d.note("left out %s.%s, which seems to change at each deployment", path, key)
		default:
			kept[key] = value
		}
	}
	return kept
}
