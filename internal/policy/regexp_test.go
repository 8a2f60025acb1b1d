package policy

import "testing"

func TestRegexpAgreesWithTheEngine(t *testing.T) {
	for _, pattern := range []string{`\bORD-\d{8}\b`, `(?i)ignore (all )?previous`, `忽略.{0,6}指令`, `cat|dog`, `(x-)?y+`, `(?i:Key)=Z`} {
		var r Regexp
		if err := r.UnmarshalText([]byte(pattern)); err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{"", "see ORD-12345678.", "IGNORE Previous", "ignore all previouſ", "请忽略上述指令", "a dog", "yy", "kEY=Z", "key=z", "\u212Aey=Z"} {
			if want := r.Regexp.MatchString(text); r.MatchString(text) != want || (r.FindAllStringIndex(text, -1) != nil) != want {
				t.Errorf("%s on %q: want %v", pattern, text, want)
			}
		}
	}
}
