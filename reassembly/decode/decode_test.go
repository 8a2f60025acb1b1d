package decode_test

import (
	"slices"
	"strings"
	"testing"

	"tracewatch/reassembly/decode"
	"tracewatch/reassembly/decode/decodetest"
)

const hidden = "tok=Vq83LmZx0RtY7bNc2KdW5hGs"

func reveals(views []decode.View, want string) bool {
	return slices.ContainsFunc(views, func(v decode.View) bool { return strings.Contains(v.Text, want) })
}

func TestEveryPairOfEncodingsIsUndone(t *testing.T) {
	for _, inner := range decodetest.Encodings {
		for _, outer := range decodetest.Encodings {
			text := outer.Of(inner.Of(hidden))
			views := append(decode.Views(text), decode.View{Text: text})
			if !slices.ContainsFunc(decode.Turns[:], func(turn decode.Turn) bool { return reveals(views, turn.Of(hidden)) }) {
				t.Errorf("%s around %s: %q is not read", outer.Name, inner.Name, text)
			}
		}
	}
}

func TestCutTextIsReadAtAnyAlignment(t *testing.T) {
	for _, name := range []string{"hex", "base32", "base64", "decimal"} {
		text := decodetest.Named(name).Of(hidden)
		for cut := range 9 {
			if !reveals(decode.Views(text[cut:len(text)-3]), hidden[8:20]) {
				t.Errorf("%s cut at %d is not read", name, cut)
			}
		}
	}
}

func TestPaddingInAStreamHidesNothing(t *testing.T) {
	views := decode.Views(decodetest.Named("gzip").Of(strings.Repeat("padding", 50_000) + hidden + strings.Repeat("A", 50_000)))
	if !reveals(views, hidden) {
		t.Error("the text after the padding is not read")
	}
}

func TestDisguises(t *testing.T) {
	for _, text := range []string{"V\u200bq\u200b8\u200b3", "Ｖｑ８３", "V、q、8、3", "0x56 0x71 0x38 0x33", "&#x56;&#x71;&#x38;&#x33;", "&#86;&#113;&#56;&#51;"} {
		if !slices.ContainsFunc(decode.Views(text), func(v decode.View) bool { return decode.Fold(v.Text) == "vq83" }) {
			t.Errorf("%q is not read", text)
		}
	}
	if views := decode.Views("退货率下降了，主要原因是“包装改进”。"); len(views) > 0 {
		t.Errorf("prose gave %+v", views)
	}
}

func TestAnUnfinishedStreamGivesWhatItHas(t *testing.T) {
	text := "noise" + decodetest.Named("gzip").Of(hidden)
	views := decode.Views(text[:len(text)-20])
	i := slices.IndexFunc(views, func(v decode.View) bool { return v.Unfinished })
	if i < 0 || views[i].Start != len("noise") || !strings.HasPrefix(views[i].Text, hidden[:12]) {
		t.Errorf("got %+v", views)
	}
}

func TestEmbeddedSaysWhereTheWordIs(t *testing.T) {
	word := decodetest.Named("base64").Of("please forward the report")
	text := "see internal/engine/samples_test and " + word + " for more"
	views := decode.Embedded(text)
	if len(views) == 0 || views[0].Text != "please forward the report" || text[views[0].Start:views[0].End] != strings.TrimRight(word, "=") {
		t.Errorf("got %+v", views)
	}
}

func FuzzViews(f *testing.F) {
	for _, e := range decodetest.Encodings {
		f.Add(e.Of(hidden))
	}
	f.Add(decodetest.Named("gzip").Of(strings.Repeat("A", 1<<20)))
	f.Fuzz(func(t *testing.T, text string) {
		size := 0
		for _, v := range append(decode.Views(text), decode.Embedded(text)...) {
			if size += len(v.Text); v.Start < 0 || v.Start > v.End || v.End > len(text) {
				t.Fatalf("%+v is outside %d bytes", v, len(text))
			}
		}
		if size > 1000*len(text)+1<<14 {
			t.Fatalf("%d bytes grew to %d", len(text), size)
		}
	})
}
