package sensitive

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"

	"tracewatch/reassembly/wordlist"
	"tracewatch/trace"
)

//go:embed brands.txt
var brandsFile string

// A brand is one vendor's format: a prefix, then a body of some length.
type brand struct {
	name     string
	prefixes []string
	alphabet *charset
	shortest int
	issuer   []string
}

type brandTable struct {
	all []*brand
	// prefixes are listed by their first byte.
	prefixes [256][]string
	// seconds has, for a first byte, a bit for each byte that may follow.
	seconds [256]uint64
	// shortest is the length of the shortest secret, with its prefix.
	shortest int
	// issuers holds each vendor's domains under the words that name it.
	issuers map[string][]string
}

var brands = sync.OnceValue(func() *brandTable {
	lists := wordlist.Parse(brandsFile)
	table := &brandTable{issuers: map[string][]string{}, shortest: maxValue}
	for _, line := range lists.Lines("vendors") {
		words, domains, _ := strings.Cut(line, "|")
		for word := range strings.FieldsSeq(words) {
			table.issuers[word] = strings.Fields(domains)
		}
	}
	alphabets := map[string]*charset{
		"alnum": isAlnum, "upper": chars(digits + upper), "hex": chars(digits + "abcdefABCDEF"),
		"url": chars(digits + lower + upper + "_-"), "dotted": isName, "base64": chars(digits + lower + upper + "+/=_-"),
		"any": chars(digits + lower + upper + "+/=_-.:"),
	}
	for _, line := range lists.Lines("formats") {
		columns := strings.Split(line, "|")
		body := strings.Fields(columns[2])
		// The package's tests check the file.
		shortest, _ := strconv.Atoi(body[1])
		name := strings.TrimSpace(columns[0])
		vendor, _, _ := strings.Cut(strings.ToLower(name), " ")
		table.all = append(table.all, &brand{name, strings.Fields(columns[1]), alphabets[body[0]], shortest, table.issuers[vendor]})
		for prefix := range strings.FieldsSeq(columns[1]) {
			table.prefixes[prefix[0]] = append(table.prefixes[prefix[0]], prefix)
			table.seconds[prefix[0]] |= 1 << (prefix[1] % 64)
			table.shortest = min(table.shortest, len(prefix)+shortest)
		}
	}
	return table
})

// IssuerOf returns the domains of the vendor that a name such as GITHUB_TOKEN mentions.
func IssuerOf(name string) []string {
	for _, word := range nameWords(nil, name) {
		if domains := brands().issuers[word]; domains != nil {
			return domains
		}
	}
	return nil
}

// branded reads the body after a vendor's prefix, and returns its end, or 0.
func (s *scanner) branded(b *brand, start, body int) int {
	text := s.text
	encodedBefore := byteAt(text, start-3) == '%'
	if isAlnum.at(text, start-1) && !encodedBefore {
		return 0
	}
	end := b.alphabet.after(text, body, maxValue)
	for end > body && (text[end-1] == '.' || text[end-1] == ':') {
		end--
	}
	switch value := text[body:end]; {
	case len(value) < b.shortest || isAlnum.at(text, end) && len(value) < maxValue:
		return 0
	case text[start:body] == "eyJ" && strings.Count(value, ".") < 2, filler(value):
	case Random(value) || b.alphabet['A'] && !b.alphabet['z'] || len(value) >= 20 && isAlnum.all(value) && body-start > 3:
		v := Value{Class: trace.ClassSecret, Name: b.name, Prefix: body - start, Issuer: b.issuer, By: ByBrand}
		if text[start:body] == "eyJ" {
			v.Prefix += strings.IndexByte(value, '.')
		}
		s.add(v, start, end)
	}
	return end
}

// keyBlock reads the private key whose header ends at i, through any line
// numbers or quotes around its lines. It returns where to go on.
func (s *scanner) keyBlock(i int) int {
	const shortestLine, longestGap = 20, 120
	var lines []string
	start, end := 0, i
	for i < len(s.text) && i-end < longestGap && !strings.HasPrefix(s.text[i:], "-----") {
		stop := isBase64.after(s.text, i, len(s.text))
		ahead := strings.TrimLeft(s.text[stop:min(len(s.text), stop+24)], " \t\r\n\"',+|→"+digits)
		last := len(lines) > 0 && stop-i >= 4 && strings.HasPrefix(ahead, "-----END")
		if line := s.text[i:stop]; (len(line) >= shortestLine || last) && !isDigit.all(line) && !strings.HasSuffix(s.text[:i], "CBC,") {
			if lines = append(lines, line); len(lines) == 1 {
				start = i
			}
			end = stop
		}
		i = max(stop, i+1)
	}
	if body := strings.Join(lines, "\n"); len(body) >= 32 && isUpper.count(body) > 0 && strings.Trim(body, body[:1]+"\n") != "" {
		// These bytes only say which kind of key follows.
		header := 0
		if strings.HasPrefix(body, "b3BlbnNzaC1rZXktdjE") {
			header = 80
		} else if strings.Contains(body[:32], "BgkqhkiG9w0B") || strings.Contains(body[:32], "ByqGSM49") {
			header = 32
		} else if strings.HasPrefix(body, "MC4CAQAwBQYDK2V") {
			header = 21
		} else if strings.HasPrefix(body, "MII") || strings.HasPrefix(body, "MHcCAQEE") {
			header = 8
		}
		s.add(Value{Class: trace.ClassSecret, Name: "private key", Text: body, Prefix: min(header, len(body)/2), By: ByKeyBlock}, start, end)
	}
	return end
}

// Branded reports whether text holds a secret in a vendor's format. It is cheap on short text.
func Branded(text string) bool {
	table := brands()
	for i, last := 0, len(text)-table.shortest; i <= last; i = isAlnum.after(text[:last], i, last) + 1 {
		if table.seconds[text[i]]&(1<<(text[i+1]%64)) != 0 && StartsWithBrand(text[i:]) {
			return slices.ContainsFunc(Find(text), func(v Value) bool { return v.By == ByBrand })
		}
	}
	return false
}

// StartsWithBrand reports whether text begins with a vendor's prefix.
func StartsWithBrand(text string) bool {
	return text != "" && slices.ContainsFunc(brands().prefixes[text[0]], func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
