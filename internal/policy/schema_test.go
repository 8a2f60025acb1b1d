package policy_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/jsonschema-go/jsonschema"

	"tracewatch/internal/enginetest"
	"tracewatch/internal/layers"
	"tracewatch/internal/policy"
	"tracewatch/trace"
)

func published(t *testing.T) *jsonschema.Schema {
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(read(t, "../../schemas/policy.schema.json")), &schema); err != nil {
		t.Fatal(err)
	}
	return &schema
}

func TestSchemaHasTheKeysOfTheStruct(t *testing.T) {
	docs := read(t, "../../docs/policy.md")
	var compare func(path string, goType reflect.Type, schema *jsonschema.Schema)
	compare = func(path string, goType reflect.Type, schema *jsonschema.Schema) {
		switch goType.Kind() {
		case reflect.Pointer:
			compare(path, goType.Elem(), schema)
		case reflect.Slice:
			compare(path, goType.Elem(), schema.Items)
		case reflect.Map:
			compare(path, goType.Elem(), schema.AdditionalProperties)
		case reflect.Struct:
			left := maps.Clone(schema.Properties)
			for field := range goType.Fields() {
				key := field.Tag.Get("yaml")
				if key != "" && (left[key] == nil || !strings.Contains(docs, key)) {
					t.Errorf("the schema or docs/policy.md lacks %s.%s", path, key)
				} else if key != "" {
					compare(path+"."+key, field.Type, left[key])
				}
				delete(left, key)
			}
			if len(left) > 0 {
				t.Errorf("the struct lacks %v in %s", slices.Collect(maps.Keys(left)), path)
			}
		}
	}
	schema := published(t)
	compare("", reflect.TypeFor[policy.Policy](), schema)
	if got := schema.Defs["role"].Enum; len(got) != len(trace.AllRoles) {
		t.Errorf("the schema's roles are %v", got)
	}
}

func TestSchemaAndLoaderAcceptTheExamplesAndADraft(t *testing.T) {
	resolved, err := published(t).Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		var value any
		asJSON, err := yaml.YAMLToJSON([]byte(text))
		if err != nil || json.Unmarshal(asJSON, &value) != nil {
			t.Fatal(err)
		}
		return resolved.Validate(value)
	}
	var draft strings.Builder
	batch := enginetest.Scan(enginetest.Config(), enginetest.Call("fetch: \"页\"\n# x", "url", "https://docs.example/a"))
	if err := layers.Draft(&draft, trace.InMemory(batch), nil); err != nil {
		t.Fatal(err)
	}
	texts := []string{draft.String(), read(t, example)}
	paths, _ := filepath.Glob("../../testdata/policies/*.yaml")
	for _, path := range paths {
		texts = append(texts, read(t, path))
	}
	for _, text := range texts {
		if _, err := policy.Parse("p.yaml", []byte(text), today, nil); err != nil {
			t.Errorf("%v in\n%s", err, text)
		}
		if err := validate(text); err != nil {
			t.Errorf("%v in\n%s", err, text)
		}
	}
	if validate("layers: {egres: {}}") == nil {
		t.Error("the schema accepts an unknown key")
	}
}
