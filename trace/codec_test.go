package trace

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

const everyField = `{"ts":"2026-11-01T08:00:00.25Z","id":"e1","tenant":"t","run_id":"r","parent_run_id":"p","agent":"a","user":"u","cwd":"/w",` +
	`"kind":"http","trust":"untrusted","private":false,"step":3,"origin":"f:1","content":"行\n\"x\"","model":"m",` +
	`"usage":{"input_tokens":1,"output_tokens":2},"tool":"t","server":"s","description":"d","schema":{"type":"object"},` +
	`"annotations":{"readOnlyHint":true},"call_id":"c","args":{"n":9007199254740993},"error":"e","key":"k","to":"b","method":"GET",` +
	`"url":"https://a.example/","headers":{"A":"1","B":"2"},"body":"b","status":200,"response":"ok","query":"a.example","answers":["x"],` +
	`"layer":"egress","decision":"block","reason":"r","by":"proxy","context_allow":["t"],"source":"s","region":{"z":[1]}}`

func TestCodecKeepsEveryField(t *testing.T) {
	var e Event
	if err := json.Unmarshal([]byte(everyField), &e); err != nil {
		t.Fatal(err)
	}
	if got := string(e.AppendJSON(nil)); got != everyField {
		t.Errorf("got %s", got)
	}
	for field, value := range reflect.ValueOf(e).Fields() {
		if value.IsZero() {
			t.Errorf("the codec does not know %s", field.Name)
		}
	}
}

func TestCodecIsLenient(t *testing.T) {
	for line, want := range map[string]string{
		`{"run_id": 7, "content": {"a": [1, "b c"]}, "status": "404", "agent": null}`: `{"run_id":"7","content":"{\"a\":[1,\"b c\"]}","status":404}`,
		`{"args":{"a":"\ud800 \ud83d\ude00 \udc00 \\ud800"}}`:                         `{"args":{"a":"� \ud83d\ude00 � \\ud800"}}`,
		"{\"content\":\"a\xffb\",\"args\":\"\xfe\"}":                                  `{"content":"a�b","args":"�"}`,
		`{"answers":"10.0.0.1","headers":{"A":"1","A":"2"}}`:                          `{"headers":{"A":"1","A.1":"2"},"answers":["10.0.0.1"]}`,
	} {
		var e Event
		if err := e.UnmarshalJSON([]byte(line)); err != nil || string(e.AppendJSON(nil)) != want {
			t.Errorf("%s: got %s, %v", line, e.AppendJSON(nil), err)
		}
	}
}

func TestCodecErrorsQuoteNothing(t *testing.T) {
	for _, line := range []string{`{"ts":"hunter2"}`, `{"private":"hunter2"}`, `{"a":hunter2}`, `{} hunter2`, `["hunter2"]`} {
		if err := new(Event).UnmarshalJSON([]byte(line)); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestParseTime(t *testing.T) {
	want := time.Date(2026, 11, 1, 8, 0, 0, 250e6, time.UTC)
	for _, text := range []string{
		"2026-11-01T08:00:00.25Z", "2026-11-01 08:00:00.250", "2026-11-01t10:00:00.25+02:00", "2026-11-01 03:00:00,25-0500",
		"1793520000.25", "1793520000250", "1793520000250000", "1793520000250000000", "1.79352000025e9",
	} {
		if got, ok := ParseTime(text); !ok || got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
	for _, text := range []string{"01/11/2026", "soon", "-5", "1e400"} {
		if got, ok := ParseTime(text); ok {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func FuzzCodec(f *testing.F) {
	f.Add([]byte(everyField))
	f.Add([]byte(`{"args":"\ud800\ud800","x":"\\"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second Event
		if first.UnmarshalJSON(data) != nil {
			return
		}
		line := first.AppendJSON(nil)
		if !json.Valid(line) || !utf8.Valid(line) || second.UnmarshalJSON(line) != nil || string(second.AppendJSON(nil)) != string(line) {
			t.Errorf("%q does not survive: %q", data, line)
		}
	})
}

func FuzzTextIsWrittenAsTheLibraryWritesIt(f *testing.F) {
	f.Add("plain for a while, then \"quoted\",\ta \\ and \x00\x1f\x7f\xff é\n")
	f.Fuzz(func(t *testing.T, text string) {
		var want jx.Writer
		if want.Str(text); string(appendText(nil, text)) != string(want.Buf) {
			t.Errorf("got %s, want %s", appendText(nil, text), want.Buf)
		}
	})
}
