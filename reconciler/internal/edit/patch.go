package edit

import (
	"errors"
	"reflect"
	"slices"

	"sluice/schema/document"
)

// patch is the changes at and below one key.
type patch struct {
	key string
	// A patch has either patches below it, or a value, which is nil for a removal.
	below []*patch
	value *document.Node
	leaf  bool
}

func (p *patch) add(path []string, value *document.Node) error {
	if len(path) == 0 && len(p.below) == 0 && (!p.leaf || equal(p.value, value)) {
		p.value, p.leaf = value, true
		return nil
	}
	if len(path) == 0 || p.leaf {
		return errors.New("one value there would have to be two things")
	}
	i := slices.IndexFunc(p.below, func(other *patch) bool { return other.key == path[0] })
	if i < 0 {
		i, p.below = len(p.below), append(p.below, &patch{key: path[0]})
	}
	return p.below[i].add(path[1:], value)
}

// over returns what a node, which may be nil, is once patched.
func (p *patch) over(node *document.Node) *document.Node {
	if p.leaf {
		return p.value
	}
	result := &document.Node{Kind: document.Map}
	if node != nil {
		result.Fields = slices.Clone(node.Fields)
	}
	for _, inner := range p.below {
		if i := slices.IndexFunc(result.Fields, func(f document.Field) bool { return f.Key == inner.key }); i >= 0 {
			result.Fields[i].Value = inner.over(result.Fields[i].Value)
		} else {
			result.Fields = append(result.Fields, document.Field{Key: inner.key, Value: inner.over(nil)})
		}
	}
	result.Fields = slices.DeleteFunc(result.Fields, func(f document.Field) bool { return f.Value == nil })
	return result
}

// shows reports whether a node, which may be nil, has all that the patch asks.
func (p *patch) shows(node *document.Node) bool {
	if p.leaf {
		return equal(node, p.value)
	}
	return !slices.ContainsFunc(p.below, func(inner *patch) bool { return !inner.shows(node.Get(inner.key)) })
}

func equal(a, b *document.Node) bool {
	return a == b || a != nil && b != nil && reflect.DeepEqual(a.Decoded(), b.Decoded())
}
