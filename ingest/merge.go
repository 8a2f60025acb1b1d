package ingest

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"time"

	"tracewatch/ingest/format"
	"tracewatch/trace"
)

const (
	batchEvents = 256
	// Events wait among this many bytes of others, which puts slight disorder right.
	jitterBytes = 4 << 20
	// A pipe cannot be read twice, so more of it waits.
	pipeBytes = 256 << 20
	// A trace is taken to be whole once this many bytes have passed without a span of it.
	spanBytes = 64 << 20
	unbounded = math.MaxInt / 16

	minChunkBytes, maxChunkBytes = 8 << 10, 256 << 10
	// Inputs that overlap in time each have chunks in memory. They share this much.
	allChunksBytes = 128 << 20
)

var errOutOfOrder = errors.New("the input is out of order")

// merge is one pass over the inputs.
type merge struct {
	options  Options
	parser   *Parser
	consumer Consumer
	// window is how many bytes of events wait. Final says that there is no later pass.
	window int
	final  bool
	// total is the size of the inputs, or -1.
	total int64

	tally     Tally
	assembler Assembler
	feeds     feedHeap
	// passed counts the bytes of records. The assembler takes it for the time.
	passed, flushed int

	waiting      []waiting
	waitingBytes int
	// sortAt is the size at which the waiting events are next sorted and let go.
	sortAt, arrivals int
	batch            []*trace.Event
	last             trace.Event
	late             int
}

type waiting struct {
	event *trace.Event
	// second and weight are copies, which spare a look at the event.
	second          int64
	arrival, weight int
}

func (m *merge) run(ctx context.Context, inputs []*input) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	m.assembler = Assembler{Tenant: m.options.Tenant, MaxBytes: min(4*max(m.window, spanBytes), unbounded)}
	feeds := make([]*feed, len(inputs))
	for i, in := range inputs {
		feeds[i] = &feed{input: in, frontier: in.start}
	}
	slices.SortFunc(feeds, compareFeeds)
	m.feeds = slices.Clone(feeds)

	cores := runtime.GOMAXPROCS(0)
	unparsed := startParsers(ctx, m.parser, cores)
	chunkBytes := min(max(allChunksBytes/4/max(len(feeds), 1), minChunkBytes), maxChunkBytes)
	for opened, begun := 0, 0; len(m.feeds) > 0; {
		f := m.feeds[0]
		if opened < len(feeds) && f == feeds[opened] {
			opened++
		}
		for ; begun < min(opened+2*cores, len(feeds)); begun++ {
			feeds[begun].begin(ctx, unparsed, chunkBytes, max(1, 2*cores/len(feeds)))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case c, more := <-f.chunks:
			if more {
				m.take(f, c)
				heap.Fix(&m.feeds, 0)
			} else {
				f.end(m.options, &m.tally)
				heap.Pop(&m.feeds)
			}
			m.progress(f)
		}
		if err := m.advance(); err != nil {
			// The next pass reads the same inputs, so this one's readers must be gone.
			stop()
			for _, f := range feeds[:begun] {
				for range f.chunks {
				}
			}
			return err
		}
	}
	m.hold(m.assembler.Flush(m.clock(), 0))
	m.window = 0
	if err := m.release(time.Time{}); err != nil {
		return err
	}
	m.send()
	m.tally.add(Tally{Skipped: m.assembler.Skipped})
	return ctx.Err()
}

func (m *merge) clock() time.Time { return time.Unix(0, int64(m.passed)) }

func (m *merge) take(f *feed, c *chunk) {
	defer c.recycle()
	c.parsing.Wait()
	if m.passed += len(c.data); f.read == nil {
		m.tally.Bytes += int64(len(c.data))
	}
	for i := range c.outcomes {
		o := &c.outcomes[i]
		if f.account(o, &m.tally) {
			f.frontier = cmp.Or(o.Time(), f.frontier)
			m.hold(m.assembler.Add(f.name, o.Parsed, m.clock()))
		}
	}
}

func (m *merge) progress(f *feed) {
	if f.read != nil {
		read := f.read.Load()
		m.tally.Bytes += read - f.counted
		f.counted = read
	}
	if m.options.Progress != nil {
		m.options.Progress(m.tally.Bytes, m.total)
	}
}

func (m *merge) hold(events []*trace.Event) {
	for _, e := range events {
		if e.Time.IsZero() {
			m.emit(e)
			continue
		}
		m.arrivals++
		m.waiting = append(m.waiting, waiting{e, e.Time.Unix(), m.arrivals, weight(e)})
		m.waitingBytes += weight(e)
	}
}

func weight(e *trace.Event) int {
	return 800 + len(e.Content) + len(e.Args) + len(e.Error) + len(e.Body) + len(e.Response) + len(e.Description) + len(e.Schema)
}

// advance lets go what no input and no waiting span can come before.
func (m *merge) advance() error {
	if wait := max(m.window, spanBytes); m.passed-m.flushed > wait/8 {
		m.flushed = m.passed
		m.hold(m.assembler.Flush(m.clock(), time.Duration(wait)))
	}
	if len(m.feeds) == 0 || m.feeds[0].frontier.IsZero() || m.waitingBytes < max(m.sortAt, m.window+m.window/2) {
		return nil
	}
	err := m.release(format.Earlier(m.feeds[0].frontier, m.assembler.Earliest()))
	m.sortAt = m.waitingBytes + m.waitingBytes/2
	return err
}

// release emits the events before a time, or all if it is zero, but leaves the window full.
func (m *merge) release(before time.Time) error {
	slices.SortFunc(m.waiting, func(a, b waiting) int {
		if a.second != b.second {
			return cmp.Compare(a.second, b.second)
		}
		return cmp.Or(Compare(a.event, b.event), cmp.Compare(a.arrival, b.arrival))
	})
	n := 0
	for ; n < len(m.waiting) && m.waitingBytes > m.window; n++ {
		e := m.waiting[n].event
		if !before.IsZero() && !e.Time.Before(before) {
			break
		}
		if m.last.RunID == "" || Compare(e, &m.last) >= 0 {
			m.last.Time, m.last.RunID, m.last.Tenant = e.Time, e.RunID, e.Tenant
		} else if m.late++; !m.final {
			return errOutOfOrder
		}
		m.waitingBytes -= m.waiting[n].weight
		m.waiting[n].event = nil
		m.emit(e)
	}
	m.waiting = slices.Delete(m.waiting, 0, n)
	return nil
}

func (m *merge) emit(e *trace.Event) {
	if m.batch == nil {
		m.batch = make([]*trace.Event, 0, batchEvents)
	}
	if m.batch = append(m.batch, e); len(m.batch) == batchEvents {
		m.send()
	}
}

func (m *merge) send() {
	if len(m.batch) > 0 {
		m.consumer.Consume(m.batch)
		m.batch = nil
	}
}

func compareFeeds(a, b *feed) int {
	return cmp.Or(a.frontier.Compare(b.frontier), cmp.Compare(a.name, b.name))
}

// feedHeap has the input that is furthest behind on top.
type feedHeap []*feed

func (h feedHeap) Len() int           { return len(h) }
func (h feedHeap) Less(i, j int) bool { return compareFeeds(h[i], h[j]) < 0 }
func (h feedHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *feedHeap) Push(f any)        { *h = append(*h, f.(*feed)) }

func (h *feedHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
