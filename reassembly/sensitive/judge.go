package sensitive

import (
	"slices"
	"sort"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"tracewatch/trace"
)

var (
	proseLinks = sync.OnceValue(func() []string { return vocabulary().Lines("link") })
	fillers    = sync.OnceValue(func() []string { return strings.Fields(strings.Join(vocabulary().Lines("filler"), " ")) })
)

// judge keeps text[start:end] if it can be what its name says, and reports whether it did.
func (s *scanner) judge(name string, m meaning, start, end int, how syntax) bool {
	value := s.text[start:end]
	v := Value{Class: string(m), Name: name, By: ByName}
	switch m {
	case password, token, perhapsToken:
		if !isSecret(value, m, how) {
			return false
		}
		v.Class, v.Issuer, v.Weak = trace.ClassSecret, IssuerOf(name), weak(value) || how == labelled && !Random(value)
	case perhapsName:
		if how == prose || !isPersonName(value, 2) {
			return false
		}
		v.Class, v.Text, v.Start, v.End = ClassName, value, start, end
		s.nameless = append(s.nameless, v)
		return true
	default:
		if !isPersonal(value, m, how) {
			return false
		}
	}
	s.add(v, start, end)
	return true
}

func weak(value string) bool {
	return len(value) < 8 || len(value) < 20 && !Random(value) && isAlnum.count(value)-isLetter.count(value) < 3 || isLetter.all(value) && !Random(value)
}

func isSecret(value string, m meaning, how syntax) bool {
	if len(value) < 4 || reference(value) || how > labelled && expression(value) || how == adjacent && !generated(value) {
		return false
	}
	random, spaces := Random(value), strings.Count(value, " ")
	mixed := isDigit.count(value) > 0 && isLetter.count(value) > 0
	var plausible bool
	switch {
	case spaces > 0:
		// A cookie header lists pairs; a passphrase is a few plain words.
		plausible = m == token && random && strings.Contains(value, "=") && spaces == strings.Count(value, "; ") ||
			m == password && spaces >= 3 && spaces < 8 && isLower.count(value)+spaces == len(value) && !slices.ContainsFunc(strings.Fields(value), isStopWord)
	case !inWord.all(strings.ReplaceAll(strings.ReplaceAll(value, `"`, ""), "'", "")):
	case m == perhapsToken:
		plausible = len(value) >= 16 && random
	case m == token:
		plausible = len(value) >= 12 && random || how != prose && mixed && len(value) >= 10 && !identifier(value) || how == literal && len(value) >= 20 && isAlnum.all(value)
	case how == prose:
		plausible = len(value) >= 6 && (random || isDigit.count(value) > 0 || strings.ContainsAny(value[1:len(value)-1], "!@#$%^&*"))
	default:
		plausible = len(value) >= 6 || isDigit.count(value) > 0 && how == literal
	}
	return plausible && !filler(value) && !placeholder(value)
}

// generated reports whether a value needs little help from its name to pass for a secret.
func generated(value string) bool {
	return len(value) >= 12 && isDigit.count(value) > 0 && isLetter.count(value) > 0 && !strings.ContainsAny(value, " (") && Random(value)
}

func isStopWord(word string) bool { return len(word) < 3 || vocabulary().Set("placeholder").Has(word) }

// reference reports whether a value only says where the secret is.
func reference(value string) bool {
	first, last := value[0], value[len(value)-1]
	switch {
	case first == '$':
		return value[1] == '{' || value[1] == '(' || identifier(value[1:]) || strings.HasPrefix(value, "$env:")
	case first == '<' && last == '>', first == '[' && last == ']', first == '{' && (last == '}' || value[1] == '{'), first == '%' && (last == '%' || value[1] == '('):
		return true
	case first == '/' || first == '~' || first == '.':
		return strings.Contains(value, "/") && !Random(value)
	}
	return strings.Contains(value, "://") || strings.Contains(value, "${") || strings.Contains(value, "%s") && !Random(value) || strings.HasPrefix(value, "arn:")
}

var inIdentifier = chars(digits + lower + upper + "_.")

// identifier reports whether a value reads like self.user_token or TOKEN_2.
func identifier(value string) bool {
	return inIdentifier.all(value) && !isDigit.at(value, 0) && !Random(value) && (isDigit.count(value) == 0 || strings.ContainsAny(value, "_."))
}

// expression reports whether a value without quotes is source code.
func expression(value string) bool {
	value = strings.TrimLeft(value, "&*!(@:[{")
	head := inIdentifier.after(value, 0, len(value))
	if c := byteAt(value, head); c == '(' || c == '[' || c == '<' || c == ',' || c == ':' || c == '{' || strings.HasPrefix(value[head:], "->") {
		return !Random(value) || head > 3 && identifier(value[:head])
	}
	name := strings.TrimRight(value, digits)
	return identifier(value) || len(value)-len(name) == 1 && placeholder(name)
}

// filler reports whether a value was visibly made up, or masked.
func filler(value string) bool {
	value = strings.ToLower(value)
	return strings.Trim(value, value[:1]) == "" || strings.HasSuffix(value, "...") || strings.Contains(value, "***") ||
		slices.ContainsFunc(fillers(), func(mark string) bool { return strings.Contains(value, mark) })
}

// placeholder reports whether a value is only words such as "your password".
func placeholder(value string) bool {
	words := nameWords(nil, value)
	if number := strings.Trim(value, lower+upper+"_- "); len(words) == 0 || !strings.HasPrefix("123456", number) && len(number) > 1 {
		return false
	}
	return !slices.ContainsFunc(words, func(word string) bool { return !vocabulary().Set("placeholder").Has(word) })
}

var inNumber = chars(digits + " +-().Xx")

func isPersonal(value string, m meaning, how syntax) bool {
	count := isDigit.count(value)
	switch m {
	case ClassName:
		return how != prose && isPersonName(value, 1)
	case ClassAddress:
		if strings.ContainsAny(value, "@={}[]<>(_\n") || strings.Contains(value, "//") || len(value) > 2*maxName {
			return false
		}
		if first, _ := utf8.DecodeRuneInString(value); unicode.Is(unicode.Han, first) {
			return strings.ContainsAny(value, "省市区县镇村路街道号楼室") && utf8.RuneCountInString(value) >= 5
		}
		return count > 0 && isLetter.count(value) >= 3 && isUpper.count(value) > 0 && strings.Contains(value, " ") && (how != prose || isDigit[value[0]])
	case ClassPhone:
		return inNumber.all(value) && count >= 7 && count <= 15
	case ClassBirthDate:
		return how != prose && count >= 5 && count <= 8 && len(value) >= 8 && len(value) <= 20 && !strings.ContainsAny(value, "(_")
	case ClassSSN:
		return inNumber.all(value) && count == 9
	}
	return inNumber.all(value) && count >= 15 && count <= 18
}

// isPersonName accepts a few Chinese characters, or at least so many capitalised words.
func isPersonName(value string, least int) bool {
	if value == "" || len(value) > maxName {
		return false
	}
	if !strings.ContainsFunc(value, func(r rune) bool { return !unicode.Is(unicode.Han, r) && r != '·' }) {
		count := utf8.RuneCountInString(value)
		return count >= 2 && (count <= 4 || strings.Contains(value, "·"))
	}
	if strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune(" -'’.", r) }) {
		return false
	}
	words := strings.Fields(value)
	capital := func(word string) bool {
		first, _ := utf8.DecodeRuneInString(word)
		return unicode.IsUpper(first) && !strings.Contains(strings.TrimSuffix(word, "."), ".")
	}
	return len(words) >= least && len(words) <= 4 && capital(words[0]) && capital(words[len(words)-1]) &&
		!placeholder(value) && !strings.HasSuffix(strings.ToLower(value), "name")
}

// people returns the bare names that stand close to other personal data, which must be in order.
func (s *scanner) people() []Value {
	const reach = 120
	return slices.DeleteFunc(s.nameless, func(name Value) bool {
		i := sort.Search(len(s.found), func(i int) bool { return s.found[i].Start >= name.Start-reach })
		for ; i < len(s.found) && s.found[i].Start < name.End+reach; i++ {
			if !s.found[i].IsSecret() {
				return false
			}
		}
		return true
	})
}
