package decode

// An alphabets is a set of the radixes, by their index, and of decimalCodes.
type alphabets uint8

const (
	base64Symbols alphabets = 1 << 2
	decimalCodes  alphabets = 1 << 3
	// The bits above these are the same set after ROT13.
	rotatedShift = 4
)

// fits holds the alphabets in whose runs each byte may stand.
var fits = func() (table [256]alphabets) {
	for c := range table {
		rotated := Turns[2].Of(string([]byte{byte(c)}))[0]
		for i := range radixes {
			if radixes[i].values[c] != foreign {
				table[c] |= 1 << i
			}
			if radixes[i].values[rotated] != foreign {
				table[c] |= 1 << i << rotatedShift
			}
		}
		if isDigit(byte(c)) || folded[c] == 0 {
			table[c] |= decimalCodes
		}
	}
	return table
}()

// survey says, in one pass, which alphabets are worth trying on text, as it is
// and after ROT13: those that take all of it, or a long run.
func survey(text string) (straight, rotated alphabets) {
	// Any run that is long enough to read holds one of these blocks whole.
	const block = 8
	all, some := ^alphabets(0), alphabets(0)
	var lower, upper bool
	for start := 0; start < len(text); start += block {
		here := ^alphabets(0)
		for _, c := range []byte(text[start:min(start+block, len(text))]) {
			here &= fits[c]
			lower, upper = lower || c-'a' < 26, upper || c-'A' < 26
		}
		if all &= here; start+block <= len(text) && len(text) >= 2*block {
			some |= here
		}
	}
	all |= some
	straight, rotated = all&(1<<rotatedShift-1), all>>rotatedShift
	if !upper && len(text) > 8 {
		straight, rotated = straight&^base64Symbols, rotated&^base64Symbols
	}
	if !upper && !lower {
		rotated = 0
	}
	return straight, rotated
}
