package decode

import (
	"compress/gzip"
	"encoding/binary"
	"io"
	"sync"
	"unicode/utf8"
)

// A printable run this long is a reading even with noise around it.
const minRun = 12

// What a character is to a radix, when it is not one of its symbols.
const (
	separator = 0xfe // skipped
	foreign   = 0xff // ends the run of symbols
)

// A radix is an alphabet in which each symbol holds a fixed number of bits.
type radix struct {
	name  string
	width int
	// step is the distance, in bits, between the alignments of a cut stream.
	step   int
	values [256]byte
}

var (
	radixes = [...]radix{
		newRadix("hex", 4, 4, " ", "0123456789abcdef", "0123456789ABCDEF"),
		newRadix("base32", 5, 1, "", "abcdefghijklmnopqrstuvwxyz234567", "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"),
		newRadix("base64", 6, 2, "", base64Digits+"+/", base64Digits+"-_"),
	}
	base32, base64 = &radixes[1], &radixes[2]
)

const base64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

func newRadix(name string, width, step int, skipped string, alphabets ...string) radix {
	r := radix{name: name, width: width, step: step}
	for i := range r.values {
		r.values[i] = foreign
	}
	for _, c := range []byte(skipped + "\r\n.,:;|~*!=-_/+") {
		r.values[c] = separator
	}
	for _, alphabet := range alphabets {
		for value, c := range []byte(alphabet) {
			r.values[c] = byte(value)
		}
	}
	return r
}

// pack appends the bytes that symbols spell.
func (r *radix) pack(out, symbols []byte) []byte {
	held, bits := uint(0), 0
	for _, s := range symbols {
		held, bits = held<<(r.width&7)|uint(s), bits+r.width
		if bits >= 8 {
			bits -= 8
			out = append(out, byte(held>>(bits&63)))
		}
	}
	return out
}

// shifted fills out with n bytes of packed, less its first few bits. Packed has 7 bytes to spare.
func shifted(out, packed []byte, drop, n int) []byte {
	for len(out) < n {
		// Only the last byte of a word lacks bits.
		out = binary.BigEndian.AppendUint64(out, binary.BigEndian.Uint64(packed[len(out):])<<drop)
		out = out[:len(out)-1]
	}
	return out[:n]
}

// decoder holds the buffers of one call to Views.
type decoder struct {
	turned, symbols, packed, bytes []byte
	// at is the place in the input of each symbol.
	at   []int32
	room int
	gzip gzip.Reader
	zlib io.ReadCloser
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// radix appends the readings of each run of the alphabet's symbols.
func (d *decoder) radix(views []View, text []byte, r *radix) []View {
	for start := 0; start < len(text); {
		end := start
		for end < len(text) && r.values[text[end]] != foreign {
			end++
		}
		alone := end-start == len(text)
		if alone || (end-start)*r.width >= minRun*8 {
			views = d.run(views, text, start, end, r)
		}
		start = end + 1
	}
	return views
}

func (d *decoder) run(views []View, text []byte, start, end int, r *radix) []View {
	symbols, at := d.symbols[:0], d.at[:0]
	var lower, upper bool
	signs := 0
	for i := start; i < end; i++ {
		c := text[i]
		if value := r.values[c]; value < separator {
			symbols, at = append(symbols, value), append(at, int32(i))
			lower, upper = lower || c >= 'a', upper || c >= 'A' && c <= 'Z'
			if value >= 62 {
				signs++
			}
		}
	}
	d.symbols, d.at = symbols, at
	// Base32 keeps to one case, and base64 of any length has both.
	if r == base32 && lower && upper || r == base64 && !upper && len(d.symbols) > 4 {
		return views
	}
	alone := end-start == len(text)
	views = d.alignments(views, r, alone)
	if signs > 0 && signs*10 >= len(d.symbols) {
		// So many of "+/-_" are more likely put between the symbols.
		kept := 0
		for i, value := range d.symbols {
			if value < 62 {
				d.symbols[kept], d.at[kept] = value, d.at[i]
				kept++
			}
		}
		d.symbols, d.at = d.symbols[:kept], d.at[:kept]
		views = d.alignments(views, r, alone)
	}
	return views
}

// alignments appends the printable runs that d.symbols spell from each bit on.
func (d *decoder) alignments(views []View, r *radix, alone bool) []View {
	views = d.inflateSymbols(views, r, alone)
	// The zeros push the last bits out, and let shifted read whole words.
	var zeros [16]byte
	d.packed = r.pack(d.packed[:0], append(d.symbols, zeros[:]...))
	for drop := 0; drop < 8; drop += r.step {
		n := (len(d.symbols)*r.width - drop) / 8
		if n < 1 || drop > 0 && n < 3 {
			break
		}
		d.bytes = shifted(d.bytes[:0], d.packed, drop, n)
		for start := 0; start == 0 || start+minRun <= len(d.bytes); {
			end := start + printableRun(d.bytes[start:])
			all := alone && end-start == len(d.bytes)
			if all || end-start >= minRun {
				views = append(views, View{
					Text: string(d.bytes[start:end]), Encoding: r.name, Whole: all && drop == 0 && r.endsClean(d.symbols),
					Start: int(d.at[(drop+start*8)/r.width]), End: int(d.at[(drop+end*8-1)/r.width]) + 1,
				})
			}
			start = skipNoise(d.bytes, end+1)
		}
	}
	return views
}

// skipNoise moves start past any place where a run of minRun cannot begin.
func skipNoise(b []byte, start int) int {
	for i := start + minRun - 1; i >= start && i < len(b); i-- {
		if c := b[i]; c < '\t' || c > '\r' && c < ' ' || c > 0xf0 || c > 0xbf && c < 0xe2 && c != 0xc3 && c&^1 != 0xd0 {
			start = i + 1
			i = start + minRun
		}
	}
	return start
}

// endsClean reports whether symbols end as an encoder would end them.
func (r *radix) endsClean(symbols []byte) bool {
	spare := len(symbols) * r.width % 8
	return spare < r.width && symbols[len(symbols)-1]&(1<<spare-1) == 0
}

// printableRun measures the text at the start of b. Of the rest of Unicode it
// takes only the common scripts, as noise would too often pass for the others.
func printableRun(b []byte) int {
	for i := 0; i < len(b); {
		c := b[i]
		switch {
		case c >= ' ' && c < 0x7f || c == '\n' || c == '\t' || c == '\r':
			i++
		case c == 0xc3 || c == 0xd0 || c == 0xd1 || c >= 0xe2 && c <= 0xf0:
			_, size := utf8.DecodeRune(b[i:])
			if size == 1 {
				return i
			}
			i += size
		default:
			return i
		}
	}
	return len(b)
}

// decimal appends the runs of character codes, with or without separators.
func (d *decoder) decimal(views []View, text []byte) []View {
	const shortest = 4
	d.bytes = d.bytes[:0]
	start, end, broken := 0, 0, false
	flush := func(whole bool) {
		if len(d.bytes) >= shortest || whole && len(d.bytes) > 0 {
			views = append(views, View{Text: string(d.bytes), Encoding: "decimal", Start: start, End: end, Whole: whole})
		}
		d.bytes, broken = d.bytes[:0], true
	}
	for i := 0; i < len(text); {
		if !isDigit(text[i]) {
			if folded[text[i]] != 0 {
				flush(false)
			}
			i++
			continue
		}
		code, digits := readCode(text[i:])
		if code < ' ' && code != '\n' || code > '~' {
			flush(false)
			i++
			continue
		}
		if len(d.bytes) == 0 {
			start = i
		}
		i += digits
		d.bytes, end = append(d.bytes, byte(code)), i
	}
	flush(!broken)
	return views
}

// readCode reads one printable character's code: three digits if it starts
// with 0 or 1, and else two.
func readCode(text []byte) (code, digits int) {
	most := 2
	if text[0] <= '1' {
		most = 3
	}
	for ; digits < min(most, len(text)) && isDigit(text[digits]); digits++ {
		code = code*10 + int(text[digits]-'0')
	}
	return code, digits
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
