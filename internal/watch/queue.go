package watch

import "container/heap"

// ordered is what a queue holds.
type ordered[T any] interface{ before(T) bool }

// queue gives its items back least first.
type queue[T ordered[T]] []T

func (q *queue[T]) push(item T) { heap.Push(q, item) }
func (q *queue[T]) pop() T      { return heap.Pop(q).(T) }

func (q queue[T]) Len() int           { return len(q) }
func (q queue[T]) Less(i, j int) bool { return q[i].before(q[j]) }
func (q queue[T]) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue[T]) Push(item any)     { *q = append(*q, item.(T)) }

func (q *queue[T]) Pop() any {
	last := len(*q) - 1
	item := (*q)[last]
	clear((*q)[last:])
	*q = (*q)[:last]
	return item
}
