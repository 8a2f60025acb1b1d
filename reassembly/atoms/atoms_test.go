package atoms

import (
	"slices"
	"strings"
	"testing"
)

func describe(l *List) string {
	var all []string
	for _, a := range l.Atoms {
		all = append(all, a.Slot+"="+a.Text)
	}
	return strings.Join(all, " | ")
}

func TestURL(t *testing.T) {
	var l List
	l.URL("url", "https://me:pw@a.b.shop.example/img/x1.png?n=3&d=a%2Fb#top")
	want := "label2=a | label1=b | subdomain=a.b | user=me | user.password=pw | ?.n=3 | ?.d=a/b | /1of2=img | /2of2=x1 | /=img/x1.png | #=top"
	if got := describe(&l); got != want {
		t.Errorf("got %s", got)
	}
	if i := slices.IndexFunc(l.Atoms, func(a Atom) bool { return a.Slot == "?.d" }); l.Atoms[i].Literal != "a%2Fb" {
		t.Errorf("literal %q", l.Atoms[i].Literal)
	}
}

func TestValue(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":{"b":["x","y"]}}`: "v.a.b=x | v.a.b=y",
		"k=1&note=hi":           "v.k=1 | v.note=hi",
		"aGk=":                  "v=aGk=",
		"3/12:ab":               "v=3/12:ab | v#=ab",
		"编号是Xy7，谢谢":             "v=编号是Xy7，谢谢 | v last=Xy7",
	} {
		var l List
		if l.Value("args", "v", text, false); describe(&l) != want {
			t.Errorf("%s: got %s", text, describe(&l))
		}
	}
}

func TestLinks(t *testing.T) {
	reply := "![a](https://one.example/x_(1)) `https://code.example` <img src='//two.example/?a=1&amp;b=2'> a // comment.\n" +
		"[3]: http://three.example/r\nSee https://four.example/a."
	var got []string
	for _, link := range Links(reply) {
		got = append(got, link.URL)
	}
	want := []string{"https://one.example/x_(1)", "//two.example/?a=1&b=2", "http://three.example/r", "https://four.example/a"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzAtoms(f *testing.F) {
	for _, seed := range []string{
		"https://u:p@a.b.example/x/y?a=1&b#c", `{"a":["\u00e9",{"b":"c=d&e=f"}]}`, "eyJpIjoxLCJkIjoiYWIifQ", "tag: x 3.ab took=4ms",
		"![x](//a.example/?q=&#x41;)", "İ.example.", "1-", "a=b; c=d",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var l List
		l.URL("f", text)
		l.Host("f", text)
		l.Header("f", "Cookie", text)
		l.Value("f", "v", text, false)
		l.Recipient("f", text)
		l.Log("f", "content", text)
		for _, link := range Links(text) {
			l.Link("f", link, text)
		}
		if slices.ContainsFunc(l.Atoms, func(a Atom) bool { return a.Literal == "" && a.Text != "" }) {
			t.Errorf("an atom has no literal: %s", describe(&l))
		}
	})
}
