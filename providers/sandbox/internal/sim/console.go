package sim

import (
	"errors"
	"fmt"
	"strings"
)

// ErrNotFound is wrapped by a console's error for a cluster or pool that does not exist.
var ErrNotFound = errors.New("not found")

// One returns the only cluster that a console found for ref. prefix is what tells
// clusters of one name apart, as in ACCOUNT/REGION.
func One[Cluster any](found []*Cluster, ref, prefix string) (*Cluster, error) {
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("cluster %s: %w", ref, ErrNotFound)
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%d clusters are named %s: write %s/%s", len(found), ref, prefix, ref[strings.LastIndex(ref, "/")+1:])
}
