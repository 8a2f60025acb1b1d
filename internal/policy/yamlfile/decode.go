package yamlfile

import (
	"encoding"
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

const (
	// Aliases can multiply a small file without end.
	maxVisits = 500_000
	maxPath   = 1024
	// Past this many, mistakes are no longer worth listing.
	maxMistakes = 100
)

func (f *File) decode(path string, node ast.Node, into reflect.Value) {
	if f.visits++; f.visits > maxVisits || len(path) > maxPath {
		f.visits = maxVisits
		f.Mistake("", "nested too deeply, or its aliases expand too far")
		return
	}
	node = f.resolve(path, node)
	if node == nil || node.Type() == ast.NullType || len(f.mistakes) >= maxMistakes {
		return
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	switch custom := into.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		if text, ok := f.text(path, node); ok {
			f.check(path, custom.UnmarshalText([]byte(text)))
		}
	case json.Unmarshaler:
		var value any
		f.decode(path, node, reflect.ValueOf(&value).Elem())
		text, err := json.Marshal(value)
		if err == nil {
			err = custom.UnmarshalJSON(text)
		}
		f.check(path, err)
	default:
		f.plain(path, node, into)
	}
}

func (f *File) check(path string, err error) {
	if err != nil {
		f.Mistake(path, "%v", err)
	}
}

func (f *File) resolve(path string, node ast.Node) ast.Node {
	switch n := node.(type) {
	case *ast.AnchorNode:
		value := f.resolve(path, n.Value)
		f.anchors[n.Name.String()] = value
		return value
	case *ast.AliasNode:
		value, ok := f.anchors[n.Value.String()]
		if !ok {
			f.Mistake(path, "no anchor is named %q: put text that starts with * in quotes", n.Value.String())
		}
		return value
	case *ast.TagNode:
		f.Mistake(path, "YAML tags are not supported: put text that starts with ! in quotes")
		return nil
	}
	return node
}

func (f *File) plain(path string, node ast.Node, into reflect.Value) {
	switch into.Kind() {
	case reflect.Struct, reflect.Map:
		f.mapping(path, node, into)
	case reflect.Slice:
		f.list(path, node, into)
	case reflect.String:
		text, _ := f.text(path, node)
		into.SetString(text)
	case reflect.Bool:
		if flag, ok := node.(*ast.BoolNode); ok {
			into.SetBool(flag.Value)
		} else {
			f.Mistake(path, "expected true or false")
		}
	case reflect.Int, reflect.Float64:
		f.number(path, node, into)
	case reflect.Interface:
		value := reflect.New(typeOf(node)).Elem()
		if value.Kind() == reflect.Float64 {
			number, _ := numberOf(node)
			value.SetFloat(number)
		} else {
			f.plain(path, node, value)
		}
		into.Set(value)
	}
}

func typeOf(node ast.Node) reflect.Type {
	switch node.(type) {
	case *ast.MappingNode:
		return reflect.TypeFor[map[string]any]()
	case *ast.SequenceNode:
		return reflect.TypeFor[[]any]()
	case *ast.BoolNode:
		return reflect.TypeFor[bool]()
	case *ast.IntegerNode, *ast.FloatNode:
		return reflect.TypeFor[float64]()
	}
	return reflect.TypeFor[string]()
}

// text reads a scalar as it was typed, so that an id such as 00123 stays whole.
func (f *File) text(path string, node ast.Node) (string, bool) {
	switch n := node.(type) {
	case *ast.LiteralNode:
		return n.Value.Value, true
	case *ast.StringNode:
		return n.Value, true
	case ast.ScalarNode:
		return n.GetToken().Value, true
	}
	f.Mistake(path, "expected text; put it in quotes if it holds a colon or starts with a bracket")
	return "", false
}

func numberOf(node ast.Node) (float64, bool) {
	number, err := strconv.ParseFloat(strings.ReplaceAll(node.GetToken().Value, "_", ""), 64)
	return number, err == nil
}

// Every number in our files is a count or a cap.
func (f *File) number(path string, node ast.Node, into reflect.Value) {
	number, ok := numberOf(node)
	switch {
	case !ok || math.IsNaN(number) || number < 0 || number > 1<<53:
		f.Mistake(path, "expected a number that is not negative, such as 1500")
	case into.Kind() == reflect.Float64:
		into.SetFloat(number)
	case number != math.Trunc(number):
		f.Mistake(path, "expected a whole number")
	default:
		into.SetInt(int64(number))
	}
}

func (f *File) list(path string, node ast.Node, into reflect.Value) {
	list, ok := node.(*ast.SequenceNode)
	if !ok {
		f.Mistake(path, "expected a list, such as [one, two]")
		return
	}
	into.Set(reflect.MakeSlice(into.Type(), len(list.Values), len(list.Values)))
	for i, item := range list.Values {
		at := Path(path, i)
		f.lines[at] = lineOf(item)
		if item = f.resolve(at, item); item != nil && item.Type() == ast.NullType && into.Index(i).Kind() != reflect.Interface {
			f.Mistake(at, "an empty item")
		}
		f.decode(at, item, into.Index(i))
	}
}

func (f *File) mapping(path string, node ast.Node, into reflect.Value) {
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		f.Mistake(path, "expected keys and values, such as name: value")
		return
	}
	if into.Kind() == reflect.Map && into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	// Merged keys come first, so that a mapping's own keys win.
	for _, pair := range mapping.Values {
		if pair.Key.IsMergeKey() {
			f.lines[Path(path, "<<")] = lineOf(pair.Key)
			f.decode(Path(path, "<<"), pair.Value, into)
		}
	}
	for _, pair := range mapping.Values {
		if !pair.Key.IsMergeKey() {
			f.entry(path, pair, into)
		}
	}
}

func (f *File) entry(path string, pair *ast.MappingValueNode, into reflect.Value) {
	if pair.Key.Type() == ast.AliasType {
		f.Mistake(path, "put a key that starts with * in quotes")
		return
	}
	key, _ := f.text(path, pair.Key)
	at := Path(path, key)
	f.lines[at] = lineOf(pair.Key)
	if into.Kind() == reflect.Map {
		value := reflect.New(into.Type().Elem()).Elem()
		if pair.Value.Type() == ast.NullType && (value.CanFloat() || value.CanUint() || value.Kind() == reflect.String) {
			f.Mistake(at, "a value is missing")
		}
		f.decode(at, pair.Value, value)
		into.SetMapIndex(reflect.ValueOf(key), value)
		return
	}
	var known []string
	for field, value := range into.Fields() {
		if name := field.Tag.Get("yaml"); name == key && name != "" {
			f.decode(at, pair.Value, value)
			return
		} else if name != "" {
			known = append(known, name)
		}
	}
	f.Mistake(at, "unknown key: use one of %s", strings.Join(known, ", "))
}
