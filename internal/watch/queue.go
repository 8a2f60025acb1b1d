package watch

import (
	"container/heap"
	"slices"
)

// ordered is what a queue holds.
type ordered[T any] interface{ before(T) bool }

// queue gives its items back least first. Most come in order, and so stay out of the heap.
type queue[T ordered[T]] struct {
	inOrder    []T
	stragglers leastFirst[T]
}

func (q *queue[T]) len() int { return len(q.inOrder) + len(q.stragglers) }
func (q *queue[T]) all() []T { return slices.Concat(q.inOrder, q.stragglers) }

func (q *queue[T]) push(item T) {
	if n := len(q.inOrder); n > 0 && item.before(q.inOrder[n-1]) {
		heap.Push(&q.stragglers, item)
	} else {
		q.inOrder = append(q.inOrder, item)
	}
}

func (q *queue[T]) stragglerLeads() bool {
	return len(q.stragglers) > 0 && (len(q.inOrder) == 0 || q.stragglers[0].before(q.inOrder[0]))
}

func (q *queue[T]) first() T {
	if q.stragglerLeads() {
		return q.stragglers[0]
	}
	return q.inOrder[0]
}

func (q *queue[T]) pop() T {
	if q.stragglerLeads() {
		return heap.Pop(&q.stragglers).(T)
	}
	item := q.inOrder[0]
	clear(q.inOrder[:1])
	q.inOrder = q.inOrder[1:]
	return item
}

// leastFirst is a heap.Interface.
type leastFirst[T ordered[T]] []T

func (q leastFirst[T]) Len() int           { return len(q) }
func (q leastFirst[T]) Less(i, j int) bool { return q[i].before(q[j]) }
func (q leastFirst[T]) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *leastFirst[T]) Push(item any)     { *q = append(*q, item.(T)) }

func (q *leastFirst[T]) Pop() any {
	last := len(*q) - 1
	item := (*q)[last]
	clear((*q)[last:])
	*q = (*q)[:last]
	return item
}
