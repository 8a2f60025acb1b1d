package feed

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
)

func joinLines(messages []message) []byte {
	var lines []byte
	for _, m := range messages {
		lines = append(append(lines, m.body...), '\n')
	}
	return lines
}

// stream writes lines to standard output.
type stream struct {
	mu  sync.Mutex
	out io.Writer
}

func (s *stream) send(_ context.Context, messages []message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.out.Write(joinLines(messages))
	return err
}

func (*stream) Close() error { return nil }

// file appends lines. It opens the file for each write, so that it can be rotated.
type file struct{ path string }

func newFile(path string) (file, error) {
	if path == "" {
		return file{}, errors.New("name the file: file:PATH")
	}
	return file{path}, writeTo(path, os.O_APPEND, nil, false)
}

func (f file) send(_ context.Context, messages []message) error {
	lines := joinLines(messages)
	if f.endsMidLine() {
		lines = append([]byte("\n"), lines...)
	}
	// A pipe or a device cannot be synced.
	info, err := os.Stat(f.path)
	return writeTo(f.path, os.O_APPEND, lines, err != nil || info.Mode().IsRegular())
}

// endsMidLine reports whether a crash or a full disk tore the last write.
func (f file) endsMidLine() bool {
	info, err := os.Stat(f.path)
	if err != nil || info.Size() == 0 {
		return false
	}
	in, err := os.Open(f.path)
	if err != nil {
		return false
	}
	defer in.Close()
	var last [1]byte
	_, err = in.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}

func (file) Close() error { return nil }

// topic keys messages by finding id, which keeps a finding's revisions in order.
type topic struct{ Producer }

func (t topic) send(ctx context.Context, messages []message) error {
	keys, values := make([][]byte, len(messages)), make([][]byte, len(messages))
	for i, m := range messages {
		keys[i], values[i] = []byte(m.ID), m.body
	}
	return t.Send(ctx, keys, values)
}
