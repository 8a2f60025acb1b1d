package jq

import (
	"errors"
	"reflect"
	"runtime/metrics"
	"time"

	"github.com/itchyny/gojq"
)

// A filter that runs away ends with one of these.
var (
	ErrTime   = errors.New("it ran too long")
	ErrMemory = errors.New("it used too much memory")
)

const (
	// Time is counted in jq's instructions, so that a busy machine gives the
	// same result. The allowance grows with the event, as padding must not
	// switch a rule off.
	baseSteps    = 200_000
	stepsPerByte = 200
	// One instruction can be slow, so the clock is the backstop.
	baseTime    = 5 * time.Second
	timePerStep = 200 * time.Nanosecond

	maxGrowth = 128 << 20
	// Most filters are done before the clock is first read.
	unwatchedSteps = 96
)

var spent = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// budget is a context that gojq asks before each instruction.
type budget struct {
	steps, maxSteps int
	start, looked   time.Time
	heap            uint64
	err             error
}

func (b *budget) reset(maxSteps int) { *b = budget{maxSteps: maxSteps} }

func (b *budget) Deadline() (time.Time, bool) { return time.Time{}, false }
func (b *budget) Value(any) any               { return nil }
func (b *budget) Err() error                  { return b.err }

func (b *budget) Done() <-chan struct{} {
	b.steps++
	if b.steps < unwatchedSteps || b.steps%4 != 0 {
		return nil
	}
	if b.err = b.check(); b.err != nil {
		return spent
	}
	return nil
}

func (b *budget) check() error {
	if b.steps > b.maxSteps {
		return ErrTime
	}
	now := time.Now()
	if b.start.IsZero() {
		b.start, b.looked = now, now
	}
	// Filling memory takes time, so the heap needs a look only now and then.
	if now.Sub(b.looked) < time.Millisecond {
		return nil
	}
	b.looked = now
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	heap := sample[0].Value.Uint64()
	if b.heap == 0 || heap < b.heap {
		b.heap = heap
	}
	switch {
	case heap-b.heap > maxGrowth+uint64(b.maxSteps):
		return ErrMemory
	case now.Sub(b.start) > baseTime+time.Duration(b.maxSteps)*timePerStep:
		return ErrTime
	}
	return nil
}

// guardRepeats passes the operands of each * through checkRepeat, since
// repeating a string can take gigabytes in one instruction.
func guardRepeats(node reflect.Value) {
	switch node.Kind() {
	case reflect.Slice:
		for i := range node.Len() {
			guardRepeats(node.Index(i))
		}
	case reflect.Pointer:
		if node.IsNil() {
			return
		}
		for _, field := range node.Elem().Fields() {
			guardRepeats(field)
		}
		if q, ok := reflect.TypeAssert[*gojq.Query](node); ok && q.Op == gojq.OpMul {
			// The text is fixed, so it parses.
			checked, _ := gojq.Parse("(_operands(.; .) | .[0] * .[1])")
			checked.Term.Query.Left.Term.Func.Args = []*gojq.Query{q.Left, q.Right}
			q.Op, q.Left, q.Right, q.Term = 0, nil, nil, checked.Term
		}
	}
}

func checkRepeat(_ any, operands []any) any {
	for i, operand := range operands {
		text, isText := operand.(string)
		if times, ok := Number(operands[1-i]); isText && ok && float64(len(text))*times > maxGrowth {
			return ErrMemory
		}
	}
	return []any{operands[0], operands[1]}
}
