package toolkit

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/flint-operator/flint-operator/internal/envelope"
	"github.com/flint-operator/flint-operator/internal/listing"
)

// kind is a row of the table of values, named as in a listing.
type kind = listing.Kind

const (
	kindText     = listing.Text
	kindBool     = listing.Bool
	kindInt      = listing.Int
	kindDecimal  = listing.Decimal
	kindBytes    = listing.Bytes
	kindInstant  = listing.Instant
	kindDuration = listing.Duration
	kindUnit     = listing.Unit
	kindRaw      = listing.JSON
	kindOption   = listing.Option
	kindList     = listing.List
	kindSet      = listing.Set
	kindDict     = listing.Dict
	kindTuple    = listing.Tuple
	kindRecord   = listing.Record
	kindEnum     = listing.Enum
	kindHandle   = listing.Handle
)

// shape is how one Go type is read and written.
type shape struct {
	kind      kind
	typ       reflect.Type
	key, elem *shape
	// fields are a tuple's values, a record's members or an enum's variants.
	fields []field
	byName map[string]int
}

type field struct {
	name, doc string
	// label is the name as it comes before a value in JSON.
	label string
	index []int
	// shape is nil for a variant with no payload.
	shape *shape
}

// of returns the field in a struct, or the element in an array.
func (f *field) of(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Array {
		return v.Index(f.index[0])
	}
	return v.FieldByIndex(f.index)
}

var exactKinds = map[reflect.Type]kind{
	reflect.TypeFor[Int]():           kindInt,
	reflect.TypeFor[Decimal]():       kindDecimal,
	reflect.TypeFor[Instant]():       kindInstant,
	reflect.TypeFor[time.Time]():     kindInstant,
	reflect.TypeFor[Duration]():      kindDuration,
	reflect.TypeFor[time.Duration](): kindDuration,
	reflect.TypeFor[Unit]():          kindUnit,
	reflect.TypeFor[Handle]():        kindHandle,
	reflect.TypeFor[Raw]():           kindRaw,
}

var markers = map[reflect.Type]kind{
	reflect.TypeFor[Tuple]():  kindTuple,
	reflect.TypeFor[Enum]():   kindEnum,
	reflect.TypeFor[Handle](): kindHandle,
}

var shapes sync.Map // reflect.Type to *shape

// shapeOf keeps the shapes of inner types too, so that tools share them.
func shapeOf(t reflect.Type) (*shape, error) {
	b := shapeBuilder{}
	s, err := b.build(t)
	if err != nil {
		return nil, err
	}
	for t, s := range b {
		shapes.Store(t, s)
	}
	return s, nil
}

// shapeBuilder holds the shapes begun so far, which ties up recursive types.
type shapeBuilder map[reflect.Type]*shape

func (b shapeBuilder) build(t reflect.Type) (s *shape, err error) {
	if s, ok := shapes.Load(t); ok {
		return s.(*shape), nil
	}
	if s := b[t]; s != nil {
		return s, nil
	}
	s = &shape{typ: t, byName: map[string]int{}}
	b[t] = s
	if s.kind, err = kindOf(t); err != nil {
		return nil, err
	}
	switch s.kind {
	case kindOption, kindList, kindSet:
		s.elem, err = b.build(t.Elem())
	case kindDict:
		err = b.dict(s)
	case kindTuple, kindRecord, kindEnum:
		err = b.members(s)
	}
	return s, err
}

func kindOf(t reflect.Type) (kind, error) {
	if k, ok := exactKinds[t]; ok {
		return k, nil
	}
	zero := reflect.Zero(t)
	if t.Kind() == reflect.Pointer {
		return kindOption, nil
	}
	if b, ok := reflect.TypeAssert[builtin](zero); ok && t.PkgPath() == reflect.TypeFor[Unit]().PkgPath() {
		return b.builtin(), nil
	}
	if zero.CanInt() || zero.CanUint() {
		return kindInt, nil
	}
	switch t.Kind() {
	case reflect.Bool:
		return kindBool, nil
	case reflect.String:
		if reflect.PointerTo(t).Implements(reflect.TypeFor[Enumerated]()) {
			return kindEnum, nil
		}
		return kindText, nil
	case reflect.Slice:
		if t.Elem() == reflect.TypeFor[byte]() {
			return kindBytes, nil
		}
		return kindList, nil
	case reflect.Array:
		return kindTuple, nil
	case reflect.Map:
		return kindDict, nil
	case reflect.Struct:
		if t.NumField() == 0 || !t.Field(0).Anonymous {
			return kindRecord, nil
		}
		k := cmp.Or(markers[t.Field(0).Type], kindRecord)
		if k == kindHandle && t.NumField() > 1 {
			return "", fmt.Errorf("%s is a handle, so it can have no other field", t)
		}
		return k, nil
	case reflect.Float32, reflect.Float64:
		return "", fmt.Errorf("%s is not exact, and Flow has no float; use toolkit.Decimal", t)
	}
	return "", fmt.Errorf("%s has no Flow type; use a concrete type, or toolkit.Raw for any JSON", t)
}

func (b shapeBuilder) dict(s *shape) (err error) {
	var key reflect.Type
	elem := s.typ.Elem()
	if s.typ.Kind() == reflect.Map {
		key = s.typ.Key()
	} else {
		key, elem = elem.Field(0).Type, elem.Field(1).Type
	}
	if s.key, err = b.build(key); err != nil {
		return err
	}
	s.elem, err = b.build(elem)
	return err
}

func (b shapeBuilder) members(s *shape) error {
	switch s.typ.Kind() {
	case reflect.Array:
		elem, err := b.build(s.typ.Elem())
		for i := range s.typ.Len() {
			s.fields = append(s.fields, field{index: []int{i}, shape: elem})
		}
		return err
	case reflect.String:
		for _, name := range reflect.New(s.typ).Interface().(Enumerated).Variants() {
			if err := s.add(field{name: name}); err != nil {
				return err
			}
		}
		return nil
	}
	return b.structFields(s, s.typ, nil)
}

func (b shapeBuilder) structFields(s *shape, t reflect.Type, path []int) error {
	before, hidden := len(s.fields), false
	for f := range t.Fields() {
		index := slices.Concat(path, f.Index)
		var err error
		switch k, _ := kindOf(f.Type); {
		case f.Tag.Get("flow") == "" && f.Tag.Get("json") == "-":
		case f.Anonymous && markers[f.Type] == s.kind:
		case f.Anonymous && k == kindRecord && s.kind == kindRecord && taggedName(f) == "":
			err = b.structFields(s, f.Type, index)
		case f.Anonymous && k == kindOption && s.kind == kindRecord && taggedName(f) == "":
			// encoding/json would promote its fields, so neither nesting nor skipping them is expected.
			err = fmt.Errorf("embed %s itself rather than a pointer to it, or give the field a name", f.Type.Elem())
		case !f.IsExported():
			hidden = true
		default:
			err = b.structField(s, f, index)
		}
		if err != nil {
			return fmt.Errorf("field %s: %w", f.Name, err)
		}
	}
	// Such a type, as big.Int is, would silently travel as {}.
	if hidden && len(s.fields) == before {
		return fmt.Errorf("%s has no exported field; export its fields, or use a toolkit type such as Int", t)
	}
	return nil
}

func (b shapeBuilder) structField(s *shape, f reflect.StructField, index []int) (err error) {
	member := field{name: cmp.Or(taggedName(f), f.Name), doc: f.Tag.Get("doc"), index: index}
	switch {
	case s.kind != kindEnum:
		member.name = cmp.Or(taggedName(f), snakeCase(f.Name))
		member.shape, err = b.build(f.Type)
	case f.Type.Kind() == reflect.Pointer:
		member.shape, err = b.build(f.Type.Elem())
	case f.Type.Kind() != reflect.Bool:
		err = errors.New("a variant is a pointer to its payload, or a bool if it has none")
	}
	if err != nil {
		return err
	}
	return s.add(member)
}

func (s *shape) add(f field) error {
	if _, taken := s.byName[f.name]; taken {
		return fmt.Errorf("%s uses the name %q twice", s.typ, f.name)
	}
	f.label = string(envelope.AppendQuote(nil, f.name)) + ":"
	s.byName[f.name] = len(s.fields)
	s.fields = append(s.fields, f)
	return nil
}

func taggedName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return cmp.Or(f.Tag.Get("flow"), name)
}

// plural matches from the last capital of URLs or IDsByName, but not the Is of URLIsValid.
var plural = regexp.MustCompile(`^(.s$|[^AI]s\P{Ll})`)

// snakeCase turns UserID into user_id, HTTPHost into http_host and URLs into urls.
func snakeCase(name string) string {
	var b strings.Builder
	runes := []rune(name)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && runes[i-1] != '_' {
			startsWord := i+1 < len(runes) && unicode.IsLower(runes[i+1]) && !plural.MatchString(string(runes[i:]))
			if !unicode.IsUpper(runes[i-1]) || startsWord {
				b.WriteByte('_')
			}
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
