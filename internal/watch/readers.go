package watch

import (
	"cmp"
	"strings"
	"time"

	"tracewatch/ingest/follow"
	"tracewatch/ingest/source"
	"tracewatch/internal/store"
)

const (
	// This many streams with a backlog are read at once.
	maxBacklogReads = 16
	minChunkBytes   = 4 << 10
	maxChunkBytes   = 1 << 20
	// A stream that has failed for this long no longer holds the others up.
	failingPatience = 30 * time.Second
)

// reader is a stream, with what the merge knows of it.
type reader struct {
	source.Stream
	// turns lets its goroutine read one chunk of that size.
	turns chan int
	// place counts the streams that were found before it.
	place int
	// frontier is the earliest time in its latest chunk, which one wild
	// timestamp cannot raise. Nothing much earlier is expected of it.
	frontier     time.Time
	backlog      bool
	lag          int64
	failingSince time.Time
	// doubted says that it has been counted as no trace, and unsure holds its errors meanwhile.
	doubted bool
	unsure  []store.DeadLetter
}

func (a *reader) before(b *reader) bool {
	return cmp.Or(a.frontier.Compare(b.frontier), cmp.Compare(a.place, b.place)) < 0
}

func (r *reader) isFile() bool { return strings.HasPrefix(r.Name(), follow.Prefix) }

// readers decides which streams are read next, so that backlogs advance
// together in event time and in bounded memory.
type readers struct {
	byName map[string]*reader
	// idle streams wait for a turn, and fetching ones are reading a backlog.
	// All others have caught up and are listening.
	idle     queue[*reader]
	fetching map[*reader]bool
	// untimed is the one file with no times so far that is being fetched. Such
	// files go one after another, in the order of their names, as in a scan.
	untimed *reader
	found   int
}

func (rs *readers) add(stream source.Stream) *reader {
	r := &reader{Stream: stream, turns: make(chan int, 1), backlog: true, place: rs.found}
	rs.found++
	rs.byName[stream.Name()] = r
	rs.idle.push(r)
	return r
}

// giveTurns reads ahead while there is room. Without room, only the stream
// that the others are waiting for is read.
func (rs *readers) giveTurns(room bool, budget int) {
	for rs.idle.len() > 0 && len(rs.fetching) < maxBacklogReads {
		r := rs.idle.first()
		if earliest, _ := rs.gate(); !room && r.frontier.After(earliest) {
			return
		}
		if r.backlog && r.frontier.IsZero() && r.isFile() {
			if rs.fetching[rs.untimed] {
				return
			}
			rs.untimed = r
		}
		r.turns <- min(max(budget/(8*(rs.idle.len()+len(rs.fetching))), minChunkBytes), maxChunkBytes)
		if rs.idle.pop(); r.backlog {
			rs.fetching[r] = true
		}
	}
}

// gate is the earliest frontier of the streams that may have more to give.
func (rs *readers) gate() (earliest time.Time, closed bool) {
	if closed = rs.idle.len() > 0; closed {
		earliest = rs.idle.first().frontier
	}
	for r := range rs.fetching {
		if !closed || r.frontier.Before(earliest) {
			earliest, closed = r.frontier, true
		}
	}
	return earliest, closed
}

// delivered ends a turn. The frontier is zero if the chunk had no times.
func (rs *readers) delivered(r *reader, lag int64, frontier time.Time) {
	if r.lag, r.backlog, r.failingSince = lag, lag > 0, (time.Time{}); !frontier.IsZero() {
		r.frontier = frontier
	}
	rs.endTurn(r)
}

func (rs *readers) failed(r *reader) {
	if r.failingSince.IsZero() {
		r.failingSince = time.Now()
	}
	r.backlog = time.Since(r.failingSince) < failingPatience
	rs.endTurn(r)
}

func (rs *readers) endTurn(r *reader) {
	if delete(rs.fetching, r); r == rs.untimed {
		rs.untimed = nil
	}
	rs.idle.push(r)
}

// remove reports false if a new stream has taken the name over.
func (rs *readers) remove(r *reader) bool {
	delete(rs.fetching, r)
	if rs.byName[r.Name()] != r {
		return false
	}
	delete(rs.byName, r.Name())
	return true
}

// behind reports whether any stream is known to have a backlog.
func (rs *readers) behind() bool {
	_, closed := rs.gate()
	return closed
}
