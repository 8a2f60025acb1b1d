package decode

import (
	"bytes"
	"compress/zlib"
	"errors"
	"io"
)

const (
	// Text that outgrows its stream by plainRatio is padding, and loses its
	// repeats. What is left is read to maxRatio.
	plainRatio, maxRatio = 8, 64
	// What a stream that leads nowhere takes from the decoder's room.
	falseStartCost = 256
)

// packing names the compression that b starts with, if any.
func packing(b []byte) string {
	switch {
	case len(b) < 3:
	case b[0] == 0x1f && b[1] == 0x8b && b[2] == 8:
		return "gzip"
	case b[0] == 0x78 && (b[1] == 0x01 || b[1] == 0x5e || b[1] == 0x9c || b[1] == 0xda):
		return "zlib"
	}
	return ""
}

// inflateRaw reads a stream that another stream held.
func (d *decoder) inflateRaw(views []View, text string) []View {
	if text[0] != 0x1f && text[0] != 0x78 {
		return views
	}
	if v, ok := d.inflate([]byte(text)); ok {
		v.Whole = v.Intact && v.End == len(text)
		views = append(views, v)
	}
	return views
}

// inflateSymbols reads the streams that start at any of d.symbols.
func (d *decoder) inflateSymbols(views []View, r *radix, alone bool) []View {
	var head [8]byte
	for i := 0; i+1 < len(d.symbols) && d.room > 0; i++ {
		if first := (uint(d.symbols[i])<<(r.width&7) | uint(d.symbols[i+1])) >> ((2*r.width - 8) & 7); first != 0x1f && first != 0x78 {
			continue
		}
		rest := d.symbols[i:]
		if packing(r.pack(head[:0], rest[:min(len(rest), 6)])) == "" {
			continue
		}
		d.bytes = r.pack(d.bytes[:0], rest)
		v, ok := d.inflate(d.bytes)
		if d.room -= falseStartCost + len(rest)/4; !ok {
			continue
		}
		last := i + (v.End*8-1)/r.width
		if v.Unfinished {
			last = len(d.symbols) - 1
		}
		v.Encoding, v.Start, v.End = Join(r.name, v.Encoding), int(d.at[i]), int(d.at[last])+1
		v.Whole = alone && v.Intact && i == 0 && last == len(d.symbols)-1
		views, i = append(views, v), last
	}
	return views
}

// inflate reads as much of a stream as there is.
func (d *decoder) inflate(stream []byte) (View, bool) {
	name := packing(stream)
	if name == "" {
		return View{}, false
	}
	in := bytes.NewReader(stream)
	var text []byte
	out, err := d.open(name, in)
	if err == nil {
		text, err = readSqueezed(out, in)
	}
	unfinished := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
	// Noise often has zlib's two bytes, but then it does not go on to text.
	noise := name == "zlib" && err != nil && printableRun(text) < min(len(text), minRun)
	if noise || len(text) == 0 && !unfinished {
		return View{}, false
	}
	return View{Text: string(text), Encoding: name, End: len(stream) - in.Len(), Packed: true, Intact: err == nil, Unfinished: unfinished}, true
}

// readSqueezed reads what out inflates from in, so that padding neither hides
// what follows it nor fills memory.
func readSqueezed(out io.Reader, in *bytes.Reader) (text []byte, err error) {
	var chunk [64]byte
	var seen map[[len(chunk)]byte]bool
	for {
		n := 0
		for read := 0; n < len(chunk) && err == nil; n += read {
			read, err = out.Read(chunk[n:])
		}
		used := int(in.Size()) - in.Len()
		if err != nil || len(text) > maxRatio*used {
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return append(text, chunk[:n]...), err
		}
		if len(text) > plainRatio*used {
			if seen[chunk] {
				continue
			}
			if seen == nil {
				seen = map[[len(chunk)]byte]bool{}
			}
			seen[chunk] = true
		}
		text = append(text, chunk[:]...)
	}
}

// open reuses the decoder's readers, as each holds a large window.
func (d *decoder) open(name string, in io.Reader) (_ io.Reader, err error) {
	switch {
	case name == "gzip":
		err = d.gzip.Reset(in)
		d.gzip.Multistream(false)
		return &d.gzip, err
	case d.zlib == nil:
		d.zlib, err = zlib.NewReader(in)
	default:
		err = d.zlib.(zlib.Resetter).Reset(in, nil)
	}
	return d.zlib, err
}
