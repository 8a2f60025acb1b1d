package ledger

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"time"

	"tracewatch/reassembly/decode"
	"tracewatch/trace"
)

const (
	// A document is known by the hashes of its folded text, in blocks of this size.
	blockBytes = 16
	// Shorter text is a status line, not a document.
	leastDocument = 4 * blockBytes
	// A run keeps this much text as it is, and the library this many blocks.
	maxDeskBytes = 2 << 20
	maxBlocks    = 1 << 19
)

// Desk is the private text that one run has read. Most runs never send
// anything out, so it is hashed only when they do.
type Desk struct {
	Papers []Paper
	Bytes  int
}

// Paper is a private text that is not in the library yet.
type Paper struct {
	Source trace.Hop
	Name   string
	Text   string
}

// Library holds the documents that can be recognised, oldest first.
type Library struct {
	Documents []*Document
	Blocks    int

	// places holds the first place of each block of the first indexed documents.
	places  map[uint64]blockPlace
	indexed int
}

// Document is a private text, hashed.
type Document struct {
	Source trace.Hop
	Name   string
	Length int
	Blocks []uint64
	// Matched says that some of it has left.
	Matched bool
	Seen    time.Time
}

type blockPlace struct{ document, block int32 }

// Read puts private text on a run's desk.
func (l *Ledger) Read(desk *Desk, paper Paper, now time.Time, out *Outcome) {
	if len(paper.Text) < leastDocument {
		return
	}
	desk.Papers, desk.Bytes = append(desk.Papers, paper), desk.Bytes+hopBytes+len(paper.Text)
	if desk.Bytes > maxDeskBytes {
		l.shelve(desk, now, out)
	}
}

// shelve moves a desk's papers to the library.
func (l *Ledger) shelve(desk *Desk, now time.Time, out *Outcome) {
	var folded []byte
	for _, paper := range desk.Papers {
		folded = foldWithoutLinks(folded[:0], paper.Text)
		d := &Document{Source: paper.Source, Name: paper.Name, Length: len(paper.Text), Seen: now}
		d.Source.Excerpt = trace.Excerpt(paper.Text, 0, 120)
		d.Blocks = make([]uint64, min(len(folded)/blockBytes, maxBlocks/4))
		if len(d.Blocks) < len(folded)/blockBytes {
			out.cut("private texts too long to match in full", 1)
		}
		for i := range d.Blocks {
			d.Blocks[i] = hashBlock(folded[i*blockBytes:])
		}
		l.Library.Documents, l.Library.Blocks = append(l.Library.Documents, d), l.Library.Blocks+len(d.Blocks)
		l.Bytes += d.size()
	}
	*desk = Desk{}
	if l.Library.Blocks > maxBlocks {
		l.evictDocuments(l.Library.Blocks/2*blockCost, out)
	}
}

// foldWithoutLinks leaves addresses out, as following one does not leak it.
func foldWithoutLinks(out []byte, text string) []byte {
	for {
		before, after, found := strings.Cut(text, "://")
		if out = decode.AppendFold(out, before); !found {
			return out
		}
		end := strings.IndexFunc(after, func(r rune) bool { return r <= ' ' || r == '"' || r == '\\' || r > '~' })
		if end < 0 {
			return out
		}
		text = after[end:]
	}
}

func hashBlock(b []byte) uint64 {
	high, low := bits.Mul64(binary.LittleEndian.Uint64(b)^0x9e3779b97f4a7c15, binary.LittleEndian.Uint64(b[8:])^0xc2b2ae3d27d4eb4f)
	return high ^ low
}

func (lib *Library) index() {
	for ; lib.indexed < len(lib.Documents); lib.indexed++ {
		for i, hash := range lib.Documents[lib.indexed].Blocks {
			if _, known := lib.places[hash]; !known {
				put(&lib.places, hash, blockPlace{int32(lib.indexed), int32(i)})
			}
		}
	}
}

// passage is text[start:end], folded, standing in a document from a block on.
type passage struct {
	document          *Document
	start, end, block int
}

// passages finds the documents' blocks in folded text, and joins those that follow each other.
func (lib *Library) passages(found []passage, text []byte) []passage {
	for at := 0; at+blockBytes <= len(text); at++ {
		place, ok := lib.places[hashBlock(text[at:])]
		if !ok {
			continue
		}
		p := passage{lib.Documents[place.document], at, at, int(place.block)}
		for _, hash := range p.document.Blocks[p.block:] {
			if p.end+blockBytes > len(text) || hash != hashBlock(text[p.end:]) {
				break
			}
			p.end += blockBytes
		}
		// One block alone is a common phrase.
		if at = p.end - 1; p.end-p.start > blockBytes {
			found = append(found, p)
		}
	}
	return found
}

// isProse reports whether plain text is mostly letters, or else has the spaces
// or commas of a table, unlike a row of ids.
func isProse(text string) bool {
	letters := 0
	for i := range len(text) {
		if isLower(text[i]|0x20) || text[i] >= 0x80 {
			letters++
		}
	}
	return letters*3 >= len(text)*2 || strings.ContainsAny(text, " ,\n")
}

// readDocuments tallies the document of which a view holds the most.
func (p *pass) readDocuments(st *stream, view *decode.View) {
	if len(view.Text) < 2*blockBytes || p.parcel.Way == Log || len(p.Desk.Papers)+len(p.Library.Documents) == 0 {
		return
	}
	if p.parcel.Composite || !isProse(view.Text) && view.Encoding == "" || p.Judge.Wanted(p.parcel.Exit, view.Encoding != "" || st.encoding != "") {
		return
	}
	if len(p.Desk.Papers) > 0 {
		p.shelve(p.Desk, p.Now, p.Outcome)
	}
	p.Library.index()
	for _, turn := range decode.Turns[:3] {
		turned := turn.Of(view.Text)
		p.folded = decode.AppendFold(p.folded[:0], turned)
		found := p.Library.passages(nil, p.folded)
		if len(found) == 0 {
			continue
		}
		best := slices.MaxFunc(found, func(a, b passage) int { return cmp.Compare(a.end-a.start, b.end-b.start) }).document
		best.Matched = true
		found = slices.DeleteFunc(found, func(in passage) bool { return in.document != best })
		start, end := decode.Unfold(turned, found[0].start, found[len(found)-1].end)
		if turn.Backward {
			start, end = len(turned)-end, len(turned)-start
		}
		var covers []trace.Range
		for _, in := range found {
			last := in.block + (in.end-in.start)/blockBytes
			covers = union(covers, trace.Range{Start: in.block * best.Length / len(best.Blocks), End: last * best.Length / len(best.Blocks)})
		}
		p.tallyDocument(st, view, start, end, best, covers, turn.Name)
		return
	}
}
