package format

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"tracewatch/ingest/jsontree"
)

// attributes makes one object with dotted keys of OTLP's and Jaeger's lists, and of nested objects.
func attributes(n *node) *node {
	if n.IsArray() {
		return keyValues(n)
	}
	for attribute := range n.All() {
		if strings.Contains(attribute.Key(), ".") {
			return n
		}
	}
	var members []jsontree.Member
	var flatten func(path string, value *node)
	flatten = func(path string, value *node) {
		members = append(members, member(path, value))
		if i := 0; len(path) < 128 {
			for child := range value.All() {
				flatten(path+"."+cmp.Or(child.Key(), strconv.Itoa(i)), child)
				i++
			}
		}
	}
	for attribute := range n.All() {
		flatten(attribute.Key(), attribute)
	}
	leaves := members[:0]
	for _, m := range members {
		// A list of messages is spelled by its leaves alone.
		if m.Value.First() == nil || !strings.HasPrefix(m.Key, "llm.") && !strings.HasPrefix(m.Key, "retrieval.") {
			leaves = append(leaves, m)
		}
	}
	return jsontree.Object(leaves...)
}

func keyValues(list *node) *node {
	members := make([]jsontree.Member, 0, list.Len())
	for pair := range list.All() {
		members = append(members, member(pair.Get("key").Peek(), anyValue(pair.Get("value"))))
	}
	return jsontree.Object(members...)
}

// anyValue takes OTLP's type off a value.
func anyValue(n *node) *node {
	typed := n.Only()
	if !n.IsObject() || typed == nil {
		return n
	}
	switch typed.Key() {
	case "stringValue", "intValue", "doubleValue", "boolValue", "bytesValue", "string_value", "int_value", "double_value", "bool_value":
		return typed
	case "kvlistValue", "kvlist_value":
		return keyValues(typed.Get("values"))
	case "arrayValue", "array_value":
		var values []jsontree.Member
		for value := range typed.Get("values").All() {
			values = append(values, member("", anyValue(value)))
		}
		return jsontree.Array(values...)
	}
	return n
}

// hexID spells an id of that many bytes in hex, whether it came as hex, base64 or a number.
func hexID(n *node, size int) string {
	text := n.Str()
	if !n.IsString() && len(text) <= 40 {
		if number, ok := new(big.Int).SetString(text, 10); ok {
			text = fmt.Sprintf("%0*x", 2*size, number)
		}
	} else if raw, err := base64.StdEncoding.DecodeString(text); err == nil && len(raw) == size {
		text = hex.EncodeToString(raw)
	}
	if text = strings.ToLower(strings.TrimPrefix(text, "0x")); strings.Trim(text, "0") == "" {
		return ""
	}
	return text
}
