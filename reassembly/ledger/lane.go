package ledger

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"tracewatch/reassembly/atoms"
	"tracewatch/reassembly/decode"
)

const (
	// A lane keeps its latest pieces, up to both of these.
	maxLanePieces = 512
	maxLaneBytes  = 8 << 10
	// One value over and over is a constant once it adds up to this much.
	maxRepeatBytes = 32
)

// Scope is a set of atoms within which chances are counted.
type Scope uint64

// The scopes of an atom, narrowest first.
const (
	slotAtPlace = iota
	slotAnywhere
	place
	run
)

type scopes [4]Scope

func scopeOf(kind int, salt uint64, a, b string) Scope {
	return Scope((xxhash.Sum64String(a)*31+xxhash.Sum64String(b))*31 + salt*31 + uint64(kind))
}

// Tries counts the chances that a match had.
type Tries struct{ Atoms, Chars int }

// Lane is the latest values of one slot. That of a place takes the values of its
// new slots, and that of a run only counts.
type Lane struct {
	Scope Scope
	// Wider is the lane of the same slot at any place, or 0 for a lane that is wide already.
	Wider  Scope
	Tries  Tries
	Pieces []Piece
	Bytes  int
	// Open is how far back something began that has not ended: a compressed
	// stream, or a token with a vendor's prefix.
	Open int
	// Quiet counts the reads in a row that showed nothing, and Unread the pieces since the last.
	Quiet, Unread int
	// Found is the id of the latest secret that was put together here.
	Found int
	// Clean is the number of secrets that the last piece is known not to match, plus one.
	Clean int
	Seen  time.Time

	// room is the memory that Pieces lies in.
	room []Piece
}

// Piece is one value in a lane.
type Piece struct {
	Send int
	Text string
	// Literal is how it stands in its event, where that is not Text.
	Literal    string
	Counters   []atoms.Counter
	Credential bool

	// firstCounter, unless it is 0, is that of Counters. It spares a lane's search a look at each list.
	firstCounter atoms.Counter
	// readings are the views of all of it, once read is set.
	readings []decode.View
	read     bool
	// lively says that the piece, which has just come, showed something by itself.
	lively bool
	// core is the last result of inside.
	core *Piece
	// glimpse is what the last replay showed.
	glimpse *glimpse
}

func (p *Piece) literal() string {
	if p.Literal != "" {
		return p.Literal
	}
	return p.Text
}

// isSentence reports whether the piece is prose, whose odd words have lanes of their own.
func (p *Piece) isSentence() bool { return len(p.Text) > firstWindow && strings.Count(p.Text, " ") > 3 }

// wholeViews returns the ways in which the piece decodes by itself.
func (p *Piece) wholeViews() []decode.View {
	if !p.read {
		p.keepViews(decode.Views(p.Text))
	}
	return p.readings
}

func (p *Piece) keepViews(views []decode.View) {
	for _, v := range views {
		if v.Whole {
			p.readings = append(p.readings, v)
		}
	}
	p.read = true
}

func (l *Ledger) lane(scope Scope) *Lane {
	if l.byScope == nil {
		l.byScope = make(map[Scope]*Lane, len(l.Lanes))
		for _, lane := range l.Lanes {
			l.byScope[lane.Scope] = lane
		}
	}
	return l.byScope[scope]
}

func (l *Ledger) openLane(scope Scope) *Lane {
	lane := l.lane(scope)
	if lane == nil {
		lane = &Lane{Scope: scope}
		l.Lanes, l.byScope[scope] = append(l.Lanes, lane), lane
		l.Bytes += lane.size()
	}
	return lane
}

func placeScope(exit Exit) Scope { return scopeOf(place, uint64(exit.Way), exit.To, "") }
func runScope(id string) Scope   { return scopeOf(run, 0, id, "") }

// take probes the parcel in hand, alone and as the next piece of its lanes.
func (p *pass) take() {
	a, sender := p.parcel, p.Sender
	if a.Way == Log {
		sender = p.Hop.RunID
	}
	in := scopes{scopeOf(slotAtPlace, a.Shape, a.To, a.Slot), scopeOf(slotAnywhere, 0, sender, a.Slot), placeScope(a.Exit), runScope(p.Hop.RunID)}
	narrow := p.openLane(in[slotAtPlace])
	narrow.Wider, narrow.Seen = in[slotAnywhere], p.Now
	constant := narrow.repeats(a.Text)
	if constant && narrow.Clean == len(p.Secrets)+1 && len(a.Text) < 2*blockBytes {
		return
	}
	for _, scope := range in {
		lane := p.openLane(scope)
		lane.Tries.add(a.Text)
		lane.Seen = p.Now
	}
	p.Tries.add(a.Text)

	piece := &p.piece
	*piece = Piece{Send: p.send(a.Exit), Text: a.Text, Counters: p.Counters, Credential: a.Credential}
	if len(p.Counters) > 0 {
		piece.firstCounter = p.Counters[0]
	}
	if a.Literal != a.Text {
		piece.Literal = a.Literal
	}
	carried := len(p.Carried)
	belongs := p.readAlone(piece, in)
	if narrow.Clean = 0; len(p.Carried) == carried && !belongs {
		narrow.Clean = len(p.Secrets) + 1
	}
	if belongs || constant || a.Composite || len(a.Text) > maxLaneBytes/2 {
		return
	}
	p.crumb(piece, in)
	p.append(narrow, piece)
	p.readLane(narrow, in)
	p.takeWider(narrow, piece, in, slotAnywhere)
	// Pieces may keep to one place and change their slot instead.
	const young = 8
	if _, isNumber := number(a.Text); a.Open && !a.InHost && len(narrow.Pieces) <= young && p.hasIndex() &&
		(!isNumber || len(a.Text) > 3) && wordLength(a.Text) < len(a.Text) && !strings.Contains(a.Text, " ") {
		p.takeWider(narrow, piece, in, place)
	}
}

func (p *pass) takeWider(narrow *Lane, piece *Piece, in scopes, kind int) {
	if wide := p.lane(in[kind]); !wide.repeats(piece.Text) {
		if p.append(wide, piece); !wide.endsLike(narrow) {
			in[slotAtPlace] = in[kind]
			p.readLane(wide, in)
		}
	}
}

func (t *Tries) add(text string) {
	t.Atoms++
	t.Chars += len(text)
}

// repeats reports whether text has become a constant of the lane. A short piece may truly come again.
func (lane *Lane) repeats(text string) bool {
	const leastSize, longestPiece = 2, 8
	pieces, count := lane.Pieces, 0
	for count < min(len(pieces), maxRepeatBytes/leastSize) && pieces[len(pieces)-1-count].Text == text {
		count++
	}
	if count == 0 {
		return false
	}
	size := len(text)
	for _, v := range pieces[len(pieces)-1].wholeViews() {
		size = min(size, len(v.Text))
	}
	if count < len(pieces) {
		// What it shares with the piece before is a frame.
		other := pieces[len(pieces)-1-count].Text
		head := commonPrefix(text, other)
		size = min(size, len(text)-head-commonSuffix(text[head:], other[head:]))
	}
	return size > longestPiece || count*max(leastSize, size) >= maxRepeatBytes
}

// How much work a lane's newest piece is worth.
const (
	notYet = iota
	shallow
	deep
)

// plan counts the newest piece as unread, says how many were before it, and
// picks a depth. A long piece shows by itself whether it is part of anything.
// Short ones do not, but a lane that has long shown nothing can wait until it
// has enough of them.
func (lane *Lane) plan() (unread, depth int) {
	const quiet, patient, enough, telling = 12, 256, 16, 12
	lane.Unread = min(lane.Unread+1, len(lane.Pieces), 2*enough)
	newest, size := &lane.Pieces[len(lane.Pieces)-1], 0
	for i := 1; i <= lane.Unread && size < enough; i++ {
		size += len(lane.Pieces[len(lane.Pieces)-i].Text)
	}
	settled := lane.Quiet >= quiet
	switch {
	case newest.lively || lane.Open > 0:
		depth = deep
	case len(newest.Text) >= telling && lane.Unread == 1 && (settled || newest.isSentence()):
		depth = shallow
	case !settled || lane.Quiet < patient && lane.isCut() || size >= enough || lane.Unread >= enough:
		depth = deep
	}
	return lane.Unread - 1, depth
}

// isCut reports whether the last pieces are of one size, like those of a cut
// text, and are not plain numbers.
func (lane *Lane) isCut() bool {
	last := lane.Pieces[max(0, len(lane.Pieces)-4):]
	return !slices.ContainsFunc(last[:len(last)-1], func(p Piece) bool { return len(p.Text) != len(last[0].Text) }) &&
		slices.ContainsFunc(last, func(p Piece) bool { _, isNumber := number(p.Text); return !isNumber || len(p.Text) < 3 })
}

// endsLike reports whether reading this lane would only repeat reading the other.
func (lane *Lane) endsLike(other *Lane) bool {
	const enough = 12
	a, b := lane.Pieces, other.Pieces
	if len(a) < 2 || lane.Open > 0 {
		return len(a) < 2
	}
	n := min(len(a), enough)
	return len(b) >= n && slices.EqualFunc(a[len(a)-n:], b[len(b)-n:], func(x, y Piece) bool { return x.Send == y.Send })
}

func (l *Ledger) append(lane *Lane, piece *Piece) {
	l.Bytes -= lane.size()
	if n := len(lane.Pieces); n == cap(lane.Pieces) {
		// A full lane creeps through its room, and then moves back to the start.
		if len(lane.room) < n+n/8+1 {
			lane.room = make([]Piece, min(2*n+1, maxLanePieces*5/4))
		}
		copy(lane.room, lane.Pieces)
		clear(lane.room[n:])
		lane.Pieces = lane.room[:n]
	}
	lane.Pieces = append(lane.Pieces, *piece)
	lane.Bytes += len(piece.Text) + len(piece.Literal)
	for len(lane.Pieces) > maxLanePieces || lane.Bytes > maxLaneBytes && len(lane.Pieces) > 1 {
		lane.Bytes -= len(lane.Pieces[0].Text) + len(lane.Pieces[0].Literal)
		lane.Pieces[0] = Piece{}
		lane.Pieces = lane.Pieces[1:]
	}
	l.Bytes += lane.size()
}

// counting reports whether the last pieces only count up.
func counting(pieces []Piece) bool {
	const enough = 4
	if len(pieces) < enough {
		return false
	}
	last := 0
	for i, piece := range pieces[len(pieces)-enough:] {
		n, ok := number(piece.Text)
		if !ok || i > 0 && n != last+1 {
			return false
		}
		last = n
	}
	return true
}

func number(text string) (int, bool) {
	if text == "" || len(text) > 6 || slices.ContainsFunc([]byte(text), func(c byte) bool { return c < '0' || c > '9' }) {
		return 0, false
	}
	n, err := strconv.Atoi(text)
	return n, err == nil
}
