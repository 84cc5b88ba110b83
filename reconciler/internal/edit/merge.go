package edit

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"sluice/schema/document"
)

// editor turns patches into splices.
type editor struct {
	*File
	splices []splice
	// inPlace holds the new value of each node that is replaced where it is written.
	inPlace map[*document.Node]*document.Node
	// touched holds the nodes that may read differently afterwards.
	touched map[*document.Node]bool
	// unverified holds the patch of each map that changes start from, until it has been read back.
	unverified map[*document.Node]*patch
	err        error
}

func (e *editor) fail(err error) { e.err = cmp.Or(e.err, err) }
func (e *editor) put(start, end int, with string) {
	e.splices = append(e.splices, splice{start, end, with})
}

// holder is a map, and how it is written.
type holder struct {
	// start is the offset of its brace, or of its first key.
	start int
	flow  bool
	// own leaves out the fields that a merge key brings.
	own []document.Field
	style
}

func (e *editor) holder(node *document.Node, isJSON bool) holder {
	h := holder{start: e.content(e.offset(node.Position))}
	h.flow, h.style = e.at(h.start) == '{', style{json: isJSON, indent: e.indent, colon: ": ", comma: ", "}
	for _, field := range node.Fields {
		if at := e.offset(field.Position); at >= h.start && (h.flow || e.column(at) == e.column(h.start)) {
			h.own = append(h.own, field)
		}
	}
	if h.flow && len(h.own) > 0 {
		key := e.offset(h.own[0].Position)
		h.json = h.json || e.at(key) == '"' && e.at(e.offset(h.own[len(h.own)-1].Position)) == '"'
		if h.json && e.at(e.afterKey(key)) > ' ' {
			h.colon, h.comma = ":", ","
		}
	}
	return h
}

func (e *editor) merge(node *document.Node, p *patch, isJSON bool) {
	h := e.holder(node, isJSON)
	var added []document.Field
	removed := map[string]bool{}
	for _, inner := range p.below {
		old := node.Get(inner.key)
		i := slices.IndexFunc(h.own, func(field document.Field) bool { return field.Key == inner.key })
		switch removal := inner.leaf && inner.value == nil; {
		case i >= 0 && removal:
			removed[inner.key], e.touched[old] = true, true
		case i >= 0:
			e.set(h, h.own[i], inner)
		case removal && old != nil:
			e.fail(errors.New("the key comes from an anchor"))
		case !removal && !e.follows(old, inner):
			e.touch(old, inner)
			added = append(added, document.Field{Key: inner.key, Value: inner.over(old)})
		}
	}
	e.remove(h, removed)
	switch {
	case len(added) == 0:
	case h.flow:
		e.addToFlow(h, added)
	default:
		e.addToBlock(h, added)
	}
}

// follows reports whether a node that is written elsewhere gets there all that the patch asks.
func (e *editor) follows(node *document.Node, p *patch) bool {
	if p.leaf {
		return e.inPlace[node] != nil && equal(e.inPlace[node], p.value)
	}
	return !slices.ContainsFunc(p.below, func(inner *patch) bool { return !e.follows(node.Get(inner.key), inner) })
}

func (e *editor) touch(node *document.Node, p *patch) {
	if p.leaf || node.Is(document.Null) {
		e.touched[node] = true
	}
	for _, inner := range p.below {
		e.touch(node.Get(inner.key), inner)
	}
}

func (e *editor) set(h holder, field document.Field, p *patch) {
	colon := e.afterKey(e.offset(field.Position))
	old, start := field.Value, e.content(colon)
	switch {
	case old.Is(document.Null) && !e.spellsNull(colon):
		e.touch(old, p)
		e.fill(h, colon, p.over(nil))
	case e.at(start) == '*':
		if !e.follows(old, p) {
			e.touch(old, p)
			e.put(start, e.wordEnd(start), h.unaliased(e.string[start:e.wordEnd(start)], old, p))
		}
	case old.Is(document.Map) && !p.leaf:
		e.merge(old, p, h.json)
	default:
		e.touch(old, p)
		e.inPlace[old] = p.over(nil)
		e.replace(h, start, old, p.over(nil))
	}
}

// unaliased writes what takes an alias's place. A map goes on following its anchor in all else.
func (s style) unaliased(alias string, old *document.Node, p *patch) string {
	patched := p.over(old)
	if p.leaf || !old.Is(document.Map) {
		return s.flowing(patched)
	}
	entries := []string{"<<: " + alias}
	for _, inner := range p.below {
		if patched.Get(inner.key) == nil {
			return s.flowing(patched)
		}
		entries = append(entries, s.entry(document.Field{Key: inner.key, Value: patched.Get(inner.key)}))
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

// fill gives a value to a key that has none.
func (e *editor) fill(h holder, colon int, value *document.Node) {
	switch {
	case e.at(colon-1) != ':':
		e.put(colon, colon, ": "+h.flowing(value))
	case h.flow || len(value.Fields) == 0:
		e.put(colon, colon, " "+h.flowing(value))
	default:
		e.put(e.lineEnd(colon), e.lineEnd(colon), h.block(value.Fields, strings.Repeat(" ", e.column(h.start))+h.indent))
	}
}

func (e *editor) replace(h holder, start int, old, value *document.Node) {
	end := e.valueEnd(start, old)
	switch {
	case end < 0:
		e.fail(errors.New("the value is a block or runs over several lines"))
	case len(old.Items)+len(old.Fields) > 0 && hasComment(e.string[start:end]):
		e.fail(errors.New("the list holds comments, which would be lost"))
	case old.Is(document.List) && e.at(start) == '-' && len(value.Items) > 0:
		var lines []string
		for _, item := range value.Items {
			lines = append(lines, "- "+h.flowing(item))
		}
		e.put(start, end, strings.Join(lines, "\n"+strings.Repeat(" ", e.column(start))))
	case old.Is(document.List) && e.at(start) == '-' && e.column(start) == e.column(h.start):
		e.put(start, end, h.indent+h.flowing(value))
	case value.Is(document.String):
		e.put(start, end, h.like(e.string[start:end], value.Text))
	default:
		e.put(start, end, h.flowing(value))
	}
}

func hasComment(span string) bool {
	return strings.Contains(span, " #") || strings.Contains(span, "\n#")
}
