package sensitive

import (
	"strconv"
	"strings"
	"time"
)

const maxNumber = 48

var (
	joinsDigits = chars(" -.")
	inIBAN      = chars(digits + upper)
)

// number looks at the number whose first four digits in a row end at i, and
// returns where to go on.
func (s *scanner) number(i int) int {
	text := s.text
	start, end := isDigit.before(text, i, len(text)), isDigit.after(text, i, len(text))
	if stop := s.iban(start); stop > 0 {
		return stop
	}
	if isLetter.at(text, start-1) && byteAt(text, start-3) != '%' || byteAt(text, start-1) == '_' {
		return end
	}
	if end-start == 17 && byteAt(text, end)|0x20 == 'x' {
		end++
	}
	class, from, to := "", start, end
	switch n := end - start; {
	case n == 4 || n == 7 || n == 8:
		class, from, to = grouped(text, start, end)
	case n == 11 && chineseMobile(text[start:end]) && !namesID(text, start):
		class = ClassPhone
	case n == 18 && residentID(text[start:end]):
		class = ClassResidentID
	case n >= 13 && n <= 19 && card(text[start:end]) && !namesID(text, start):
		class = ClassCard
	}
	if class == "" || !standsAlone(text, from, to) {
		return end
	}
	s.add(Value{Class: class, Name: class, By: ByFormat}, from, to)
	return to
}

// standsAlone reports whether a number is no part of a word, a decimal or a longer id.
func standsAlone(text string, start, end int) bool {
	continues := func(joint, beyond int) bool {
		c := byteAt(text, joint)
		return isAlnum[c] || c == '.' && isDigit.at(text, beyond) || c == '-' && isDigit.at(text, beyond)
	}
	return !continues(start-1, start-2) && !continues(end, end+1)
}

// namesID reports whether the number at i is given to a name such as order_id.
func namesID(text string, i int) bool {
	end := linksURL.before(text, i, 4)
	name := text[isName.before(text, end, maxName):end]
	return name == "id" || strings.HasSuffix(name, "_id") || strings.HasSuffix(name, "Id")
}

// grouped recognises a number written in groups, from its first long group.
func grouped(text string, start, end int) (class string, from, to int) {
	fits := func(shape string, from int) bool {
		for i := range len(shape) {
			if c := byteAt(text, from+i); c != shape[i] && (shape[i] != 'd' || !isDigit[c]) {
				return false
			}
		}
		return true
	}
	// Each shape has another group right beside that one.
	if (!joinsDigits.at(text, start-1) || !isDigit.at(text, start-2)) && (!joinsDigits.at(text, end) || !isDigit.at(text, end+1)) {
		return "", 0, 0
	}
	for i, g := range groupings {
		from = start - firstLongGroups[i]
		if to = from + len(g.shape); fits(g.shape, from) && !isDigit.at(text, to) && !inTable(text, from, to) && g.valid(compact(text[from:to])) {
			return g.class, from, to
		}
	}
	return "", 0, 0
}

// inTable reports whether a number's spaces go on into a row of four-digit numbers.
func inTable(text string, start, end int) bool {
	return byteAt(text, start+4) == ' ' && (byteAt(text, start-1) == ' ' && isDigit.before(text, start-1, 5) == start-5 ||
		byteAt(text, end) == ' ' && isDigit.after(text, end+1, 5) == end+5)
}

// In a shape, d is any digit.
var groupings = []struct {
	shape, class string
	valid        func(digits string) bool
}{
	{"dddd dddd dddd dddd ddd", ClassCard, card},
	{"dddd dddd dddd dddd", ClassCard, card},
	{"dddd-dddd-dddd-dddd", ClassCard, card},
	{"dddd dddddd ddddd", ClassCard, card},
	{"dddd-dddddd-ddddd", ClassCard, card},
	{"ddd-dd-dddd", ClassSSN, socialSecurity},
	{"1dd dddd dddd", ClassPhone, chineseMobile},
	{"1dd-dddd-dddd", ClassPhone, chineseMobile},
	{"0dd-dddddddd", ClassPhone, anyNumber},
	{"0ddd-dddddddd", ClassPhone, anyNumber},
	{"1-ddd-ddd-dddd", ClassPhone, anyNumber},
	{"(ddd) ddd-dddd", ClassPhone, northAmerican},
	{"(ddd)ddd-dddd", ClassPhone, northAmerican},
	{"ddd-ddd-dddd", ClassPhone, northAmerican},
	{"ddd.ddd.dddd", ClassPhone, northAmerican},
}

// firstLongGroups says where each grouping's first four digits in a row start.
var firstLongGroups = func() (starts []int) {
	for _, g := range groupings {
		starts = append(starts, strings.Index(g.shape, "dddd"))
	}
	return starts
}()

func anyNumber(string) bool       { return true }
func northAmerican(n string) bool { return n[0] >= '2' }
func chineseMobile(n string) bool { return n[0] == '1' && n[1] >= '3' }

func socialSecurity(n string) bool {
	return n[:3] != "000" && n[:3] != "666" && n[0] != '9' && n[3:5] != "00" && n[5:] != "0000"
}

// card checks a payment card's network, length and Luhn digit.
func card(n string) bool {
	var network bool
	switch head := n[:2]; head {
	case "34", "37":
		network = len(n) == 15
	case "30", "36", "38":
		network = len(n) == 14
	case "62":
		network = len(n) >= 16
	default:
		network = len(n) == 16 && (n[0] == '4' || head >= "50" && head <= "65" || head >= "22" && head <= "27" || head == "35")
	}
	sum := 0
	for i := range len(n) {
		digit := int(n[len(n)-1-i] - '0')
		if i%2 == 1 {
			digit = digit*2%10 + digit/5
		}
		sum += digit
	}
	return network && sum%10 == 0 && isDigit.all(n)
}

// residentID checks the date of birth and the ISO 7064 MOD 11-2 digit.
func residentID(n string) bool {
	sum := 0
	for i := range 17 {
		sum = (sum + int(n[i]-'0')) * 2 % 11
	}
	if "10x98765432"[sum] != n[17]|0x20 || n[0] == '0' {
		return false
	}
	born, err := time.Parse("20060102", n[6:14])
	return err == nil && born.Year() >= 1900 && born.Year() < 2100
}

// iban looks for an account number around the digits at i, and returns its end or 0.
func (s *scanner) iban(i int) int {
	text := s.text
	start := inIBAN.before(text, i, maxNumber)
	for range 3 {
		if isUpper.at(text, start) && isUpper.at(text, start+1) && isDigit.at(text, start+2) && isDigit.at(text, start+3) {
			break
		}
		if byteAt(text, start-1) != ' ' || inIBAN.before(text, start-1, 5) != start-5 {
			return 0
		}
		start -= 5
	}
	if !isUpper.at(text, start) || !isUpper.at(text, start+1) || isAlnum.at(text, start-1) {
		return 0
	}
	for end := inIBAN.after(text, start, maxNumber); end-start < maxNumber; {
		if n := compact(text[start:end]); len(n) >= 15 && len(n) <= 34 && end > i && !isAlnum.at(text, end) && mod97(n[4:]+n[:4]) == 1 {
			s.add(Value{Class: ClassIBAN, Name: ClassIBAN, By: ByFormat}, start, end)
			return end
		}
		if (end-start)%5 != 4 || byteAt(text, end) != ' ' || !inIBAN.at(text, end+1) {
			break
		}
		end = inIBAN.after(text, end+1, 4)
	}
	return 0
}

func mod97(n string) (rest int) {
	for i := range len(n) {
		value, _ := strconv.ParseInt(n[i:i+1], 36, 0)
		if value >= 10 {
			rest *= 10
		}
		rest = (rest*10 + int(value)) % 97
	}
	return rest
}

var inPhone = chars(digits + " -()")

// internationalPhones finds numbers that start with a plus sign and a country code.
func (s *scanner) internationalPhones() {
	text := s.text
	for start := range occurrences(text, "+") {
		if !isDigit.at(text, start+1) || text[start+1] == '0' || isAlnum.at(text, start-1) || byteAt(text, start-1) == ')' {
			continue
		}
		end, count := start, 0
		for i := start + 1; inPhone.at(text, i) && i-end <= 2 && count <= 15; i++ {
			if isDigit[text[i]] {
				end, count = i+1, count+1
			} else if text[i] == ' ' && count >= 11 && isDigit.after(text, i+1, 5)-i > 5 {
				break
			}
		}
		number := text[start:end]
		// In a diff, a plus sign starts each added line.
		added := byteAt(text, start-1) == '\n' && count != 11 && !strings.HasPrefix(number, "+86")
		if count >= 10 && count <= 15 && !added && !strings.Contains(number, " - ") && !isAlnum.at(text, end) && (byteAt(text, end) != '.' || !isDigit.at(text, end+1)) {
			s.add(Value{Class: ClassPhone, Name: ClassPhone, By: ByFormat}, start, end)
		}
	}
}
