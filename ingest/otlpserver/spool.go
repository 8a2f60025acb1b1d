package otlpserver

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"tracewatch/ingest/source"
	"tracewatch/trace"
)

const streamName = "otlp"

// spool keeps each request, encrypted, in a numbered file until a checkpoint
// covers it. It is a source.Stream.
type spool struct {
	dir      string
	seal     cipher.AEAD
	appended chan struct{}
	caughtUp bool

	mu sync.Mutex
	// The files from first on exist, those from read on are unread, and next is the one to come.
	first, read, next int64
	unreadBytes       int64
}

func openSpool(dir string, key []byte, cursor int64) (*spool, error) {
	derived, err := hkdf.Key(sha256.New, key, nil, "tracewatch otlp spool", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, err
	}
	s := &spool{dir: dir, appended: make(chan struct{}, 1), first: cursor, read: cursor, next: cursor}
	if s.seal, err = cipher.NewGCMWithRandomNonce(block); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		number, err := strconv.ParseInt(entry.Name(), 10, 64)
		if err != nil || number < cursor {
			// Half written and never acknowledged, or already checkpointed.
			if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil {
				return nil, err
			}
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		s.next, s.unreadBytes = max(s.next, number+1), s.unreadBytes+info.Size()
	}
	return s, nil
}

func (s *spool) path(number int64) string { return filepath.Join(s.dir, fmt.Sprintf("%016d", number)) }

func (s *spool) waiting() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unreadBytes
}

// append returns once the request would survive a power cut.
func (s *spool) append(request []byte) error {
	file, err := os.CreateTemp(s.dir, "partial")
	if err != nil {
		return err
	}
	size, err := file.Write(s.seal.Seal(nil, nil, request, nil))
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = s.number(file.Name(), size)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	dir, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (s *spool) number(path string, size int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := os.Rename(path, s.path(s.next)); err != nil {
		return err
	}
	s.next, s.unreadBytes = s.next+1, s.unreadBytes+int64(size)
	select {
	case s.appended <- struct{}{}:
	default:
	}
	return nil
}

func (s *spool) Name() string { return streamName }

func (s *spool) unread() (from, to int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.read, s.next
}

func (s *spool) Read(ctx context.Context, maxBytes int) (source.Chunk, error) {
	at, end := s.unread()
	for ; s.caughtUp && at == end; at, end = s.unread() {
		select {
		case <-s.appended:
		case <-ctx.Done():
			return source.Chunk{}, ctx.Err()
		}
	}
	var chunk source.Chunk
	size := 0
	for ; at < end && size < maxBytes; at++ {
		sealed, err := os.ReadFile(s.path(at))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return source.Chunk{}, err
		}
		size += len(sealed)
		message := source.Message{Origin: trace.Origin(streamName + "@" + strconv.FormatInt(at, 10))}
		if message.Value, err = s.seal.Open(sealed[:0], nil, sealed, nil); err != nil {
			message.Err = errors.New("the spooled request is missing or damaged")
		}
		chunk.Messages = append(chunk.Messages, message)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.read, s.unreadBytes = at, s.unreadBytes-int64(size)
	chunk.Cursor.Offset, chunk.Lag = at, s.next-at
	s.caughtUp = chunk.Lag == 0
	return chunk, nil
}

func (s *spool) Checkpointed(cursor source.Cursor) error {
	for ; s.first < cursor.Offset; s.first++ {
		if err := os.Remove(s.path(s.first)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
