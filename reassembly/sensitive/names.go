package sensitive

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"tracewatch/reassembly/wordlist"
)

const maxName = 80

// A meaning is what a name says about its value: one of these, a class of
// personal data, or nothing.
type meaning string

const (
	password meaning = "password"
	token    meaning = "token"
	// perhapsToken is a secret only if the value is long and random.
	perhapsToken meaning = "perhaps a token"
	perhapsName  meaning = "perhaps a name"
)

// SecretName reports whether a variable, header or parameter of that name holds a secret.
func SecretName(name string) bool {
	m := meaningOf(name)
	return m == password || m == token || m == perhapsToken && inCapitals(name)
}

// meanings holds the words that tell by themselves.
var meanings = sync.OnceValue(func() map[string]meaning {
	byWord := map[string]meaning{}
	for _, m := range []meaning{password, token, ClassName, ClassAddress, ClassPhone, ClassSSN, ClassResidentID, ClassBirthDate} {
		for word := range vocabulary().Set(string(m)) {
			byWord[word] = m
		}
	}
	return byWord
})

var meaningOf = wordlist.Remembered(findMeaning)

func findMeaning(name string) meaning {
	if name != "" && name[len(name)-1] >= utf8.RuneSelf {
		return meaningOfChinese(name)
	}
	var room [8]string
	words := nameWords(room[:0], name)
	holds := func(words []string, list wordlist.Set) bool { return slices.ContainsFunc(words, list.Has) }
	lists := vocabulary()
	for i, word := range slices.Backward(words) {
		before, after := words[:i], words[i+1:]
		previous := before[max(0, i-1):]
		m := meanings()[word]
		switch {
		case word == "key" && (holds(previous, lists.Set("key of")) || IssuerOf(name) != nil):
			m = token
		case word == "key" && i > 0 && inCapitals(name):
			m = perhapsToken
		case word == "name" && holds(previous, lists.Set("name of")):
			m = ClassName
		case word == "name" && len(words) == 1:
			m = perhapsName
		case word == "security" && slices.Contains(previous, "social"):
			m = ClassSSN
		case m == "" && strings.HasSuffix(word, "password"):
			m = password
		}
		switch m {
		case "":
			continue
		case password, token, perhapsToken:
			switch {
			case holds(before, lists.Set("public")) || holds(after, lists.Set("about")) || name == "PWD":
				return ""
			case (word == "token" || word == "key" || word == "signature") &&
				(holds(previous, lists.Set("other token")) || !inCapitals(name) && IssuerOf(name) == nil && !holds(previous, lists.Set("key of")) && holds(before, lists.Set("other token"))):
				return ""
			case len(after) > 0 || lists.Set("too common alone").Has(word) && (i == 0 || m == token):
				return perhapsToken
			}
		case ClassAddress:
			if holds(before, lists.Set("other address")) {
				return ""
			}
		case ClassName:
			if len(after) > 0 {
				return ""
			}
		}
		return m
	}
	return ""
}

func meaningOfChinese(name string) meaning {
	name = strings.TrimSuffix(strings.TrimSuffix(name, "号码"), "号")
	for i := range name {
		if m := meanings()[name[i:]]; m != "" {
			if m == ClassAddress && vocabulary().Set("other address").Has(strings.ToLower(name[max(0, i-len("邮箱")):i])) {
				return ""
			}
			return m
		}
	}
	return ""
}

// nameWords appends the lower-case words of a name such as dbPassword or DB_PASSWORD.
func nameWords(words []string, name string) []string {
	lowered := strings.ToLower(name)
	if len(lowered) != len(name) {
		name = lowered
	}
	for i := 0; i < len(name); {
		end := isUpper.after(name, i, len(name))
		if end-i > 1 && isLower.at(name, end) {
			end--
		} else {
			end = isLower.after(name, end, len(name))
		}
		if end > i {
			words = append(words, lowered[i:end])
		}
		i = max(end, i+1)
	}
	return words
}

func inCapitals(name string) bool { return isLower.count(name) == 0 && isUpper.count(name) > 1 }
