package tree

import (
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/fletchio/fletch/builtin/parquet/internal/meta"
	"github.com/fletchio/fletch/codec"
)

// Tree is a file's schema.
type Tree struct {
	Columns []*Node
	// Leaves is the number of chunks in a row group.
	Leaves int
	// HasInt96 says that some leaf is an INT96 timestamp.
	HasInt96 bool
}

// deepest is the nesting at which every level still fits a byte.
const deepest = 127

// Parse builds the tree of a footer's elements. hints, the fields of a stored Arrow schema, refine
// the types wherever they agree with the elements. INT96 timestamps get the given unit.
func Parse(elements []meta.Element, hints []arrow.Field, int96 arrow.TimeUnit, limits codec.Limits) (*Tree, error) {
	p := &parser{rest: elements[1:], int96: int96, limits: limits}
	columns, err := p.members(elements[0].Children, hints, place{weight: 1})
	if err != nil {
		return nil, err
	}
	if len(p.rest) > 0 {
		return nil, codec.Errorf(codec.ErrBadData, "field %.60q belongs to no group", p.rest[0].Name)
	}
	for _, column := range columns {
		column.link()
	}
	p.Columns = columns
	return &p.Tree, nil
}

type parser struct {
	Tree
	rest   []meta.Element
	int96  arrow.TimeUnit
	limits codec.Limits
	fields int64
}

// place is what a node inherits from those above it.
type place struct {
	def, rep, floor byte
	// weight is how many fields a node counts as: arrow-go walks a map's children twice.
	depth, weight int64
}

func (p *parser) next() (*meta.Element, error) {
	if len(p.rest) == 0 {
		return nil, codec.Errorf(codec.ErrBadData, "a group has fewer fields than it declares")
	}
	e := &p.rest[0]
	p.rest = p.rest[1:]
	switch {
	case !utf8.ValidString(e.Name):
		return nil, codec.Errorf(codec.ErrBadData, "the field name %.60q is not UTF-8", e.Name)
	case e.Repetition < meta.Required || e.Repetition > meta.Repeated:
		return nil, codec.Errorf(codec.ErrBadData, "field %.60q has the unknown repetition %d", e.Name, e.Repetition)
	case e.Type == meta.Group && e.Children <= 0:
		return nil, codec.Errorf(codec.ErrUnsupported, "field %.60q is a group with no fields", e.Name)
	}
	return e, nil
}

// start charges for a node, and moves at to it.
func (p *parser) start(name string, optional bool, at *place) (*Node, error) {
	at.depth++
	switch p.fields += at.weight; {
	case at.depth > p.limits.SchemaDepth:
		return nil, codec.Exceeded("schema_depth", p.limits.SchemaDepth)
	case p.fields > p.limits.SchemaFields:
		return nil, codec.Exceeded("schema_fields", p.limits.SchemaFields)
	case at.depth > deepest:
		return nil, codec.Errorf(codec.ErrUnsupported, "field %.60q is nested over %d deep", name, deepest)
	case optional:
		at.def++
	}
	return &Node{Field: arrow.Field{Name: name, Nullable: optional}, Optional: optional, Def: at.def, Rep: at.rep, Floor: at.floor}, nil
}

// inside is the place of the items of the list that is at p.
func (p place) inside() place {
	p.def, p.rep, p.floor = p.def+1, p.rep+1, p.def+1
	return p
}

func (p *parser) members(count int32, hints []arrow.Field, at place) ([]*Node, error) {
	var nodes []*Node
	for i := range int(count) {
		var hint arrow.Field
		if len(hints) == int(count) && len(p.rest) > 0 && hints[i].Name == p.rest[0].Name {
			hint = hints[i]
		}
		n, err := p.field(hint, at)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, n)
	}
	return nodes, nil
}

// field reads the next element and all below it. A hint with no type is no hint.
func (p *parser) field(hint arrow.Field, at place) (*Node, error) {
	e, err := p.next()
	if err != nil {
		return nil, err
	}
	if e.Repetition != meta.Repeated {
		return p.value(e, hint, at)
	}
	n, err := p.start(e.Name, false, &at)
	if err != nil {
		return nil, err
	}
	bare := *e
	bare.HasFieldID = false
	item, err := p.value(&bare, itemHint(hint), at.inside())
	if err != nil {
		return nil, err
	}
	n.becomeList(item, hint)
	n.annotate(e, hint)
	return n, nil
}

// value reads one occurrence of e.
func (p *parser) value(e *meta.Element, hint arrow.Field, at place) (*Node, error) {
	n, err := p.start(e.Name, e.Repetition == meta.Optional, &at)
	if err != nil {
		return nil, err
	}
	switch kind := e.Logical.Kind; {
	case e.Type != meta.Group:
		n.Element, n.Index = e, p.Leaves
		p.Leaves++
		p.HasInt96 = p.HasInt96 || e.Type == meta.Int96
		if n.Type, err = leafType(e, p.int96); err == nil {
			n.Type = refine(n.Type, hint.Type)
			n.Nullable = n.Nullable || n.Type.ID() == arrow.NULL
		}
	case kind == meta.List:
		err = p.list(n, e, hint, at)
	case kind == meta.Map, kind == meta.MapEntries && e.Repetition != meta.Repeated:
		err = p.mapping(n, e, hint, at)
	default:
		var hints []arrow.Field
		if dt, ok := hint.Type.(*arrow.StructType); ok {
			hints = dt.Fields()
		}
		n.Children, err = p.members(e.Children, hints, at)
		n.Kind, n.Type = Struct, arrow.StructOf(Fields(n.Children)...)
	}
	if err != nil {
		return nil, err
	}
	n.annotate(e, hint)
	return n, nil
}

// repeated reads the only field of a list or map.
func (p *parser) repeated(outer *meta.Element) (*meta.Element, error) {
	e, err := p.next()
	if err == nil && (outer.Children != 1 || e.Repetition != meta.Repeated) {
		return nil, codec.Errorf(codec.ErrBadData, "the list or map %.60q does not have exactly one field, which is repeated", outer.Name)
	}
	return e, err
}

func (p *parser) list(n *Node, e *meta.Element, hint arrow.Field, at place) error {
	middle, err := p.repeated(e)
	if err != nil {
		return err
	}
	// The format's rules for older files, in which the repeated field is itself the item.
	twoLevels := middle.Children != 1 || middle.Name == "array" || middle.Name == e.Name+"_tuple" ||
		len(p.rest) > 0 && p.rest[0].Repetition == meta.Repeated
	var item *Node
	if twoLevels {
		item, err = p.value(middle, itemHint(hint), at.inside())
	} else {
		item, err = p.field(itemHint(hint), at.inside())
	}
	if err == nil {
		n.becomeList(item, hint)
	}
	return err
}

func (p *parser) mapping(n *Node, e *meta.Element, hint arrow.Field, at place) error {
	middle, err := p.repeated(e)
	if err != nil {
		return err
	}
	at = at.inside()
	if middle.Children == 1 { // A set.
		key, err := p.field(itemHint(hint), at)
		if err == nil {
			n.becomeList(key, hint)
		}
		return err
	}
	if middle.Children != 2 {
		return codec.Errorf(codec.ErrBadData, "the entries of map %.60q are not a key and a value", e.Name)
	}
	at.weight *= 2
	entries, err := p.start(middle.Name, false, &at)
	if err != nil {
		return err
	}
	var hints [2]arrow.Field
	sorted := false
	if dt, ok := hint.Type.(*arrow.MapType); ok {
		hints, sorted = [2]arrow.Field{dt.KeyField(), dt.ItemField()}, dt.KeysSorted
	}
	for _, hint := range hints {
		child, err := p.field(hint, at)
		if err != nil {
			return err
		}
		entries.Children = append(entries.Children, child)
	}
	key, value := entries.Children[0], entries.Children[1]
	key.Nullable = false // Some writers mark keys optional. A null one is refused when it is met.
	dt := arrow.MapOfFields(key.Field, value.Field)
	dt.KeysSorted = sorted
	entries.Kind, entries.Type = Struct, dt.Elem()
	n.Kind, n.Type, n.Children = List, dt, []*Node{entries}
	return nil
}
