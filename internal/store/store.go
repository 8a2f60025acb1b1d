// Package store keeps masked results in a folder: Parquet segments that are
// replaced and never edited, listed by an HMAC-chained manifest. Each shard has
// one writer, and any number of processes may read meanwhile.
package store

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Format is the version of the layout. Every later release must still open it.
const Format = 1

const (
	markerFile = "store.json"
	shardsDir  = "shards"
	dirMode    = 0o700
	fileMode   = 0o600
)

// The refusals that a writer's caller acts on.
var (
	ErrLocked   = errors.New("another process is writing to the store")
	ErrFenced   = errors.New("a later member of the group has taken the shard over")
	ErrWrongKey = errors.New("the store was written with another key; name that one with --key-file")
)

// marker makes a folder a store.
type marker struct {
	Format int `json:"format"`
	// KeyID tells a wrong key from tampering.
	KeyID string `json:"key_id"`
}

func readMarker(dir string) (marker, error) {
	var m marker
	path := filepath.Join(dir, markerFile)
	text, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return m, fmt.Errorf("%s is no store: %w", dir, err)
	case err != nil:
		return m, err
	case json.Unmarshal(text, &m) != nil || m.Format < 1:
		return m, fmt.Errorf("%s is damaged: it names no format version", path)
	}
	return m, checkFormat(dir, m.Format)
}

func checkFormat(path string, format int) error {
	if format > Format {
		return fmt.Errorf("%s has format version %d, and this release reads up to %d: upgrade tracewatch", path, format, Format)
	}
	return nil
}

// CheckKey fails with ErrWrongKey unless the store was written with key.
func CheckKey(dir string, key []byte) error {
	m, err := readMarker(dir)
	if err == nil && m.KeyID != keyID(key) {
		return fmt.Errorf("%s: %w", dir, ErrWrongKey)
	}
	return err
}

// create makes dir a store, unless it is one.
func create(dir string, key []byte) error {
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(dir, markerFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, "."+markerFile) && name != "lost+found" {
			return fmt.Errorf("%s is no store and is not empty (it holds %s): name a new or empty folder", dir, name)
		}
	}
	// A mounted volume may belong to another user. The shards below it are ours, and private.
	if err := os.Chmod(dir, dirMode); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	file, err := os.CreateTemp(dir, "."+markerFile)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := finish(file, json.NewEncoder(file).Encode(marker{Format, keyID(key)})); err != nil {
		return err
	}
	// Unlike a rename, a link lets only the first of several processes win.
	if err := os.Link(file.Name(), filepath.Join(dir, markerFile)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(dir)
}

func shardNames(dir string) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(dir, shardsDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// finish makes a written file durable and closes it.
func finish(file *os.File, written error) error {
	if written == nil {
		written = file.Sync()
	}
	return errors.Join(written, file.Close())
}

func syncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return finish(file, nil)
}

// secret is a key for one purpose.
type secret []byte

func derive(key []byte, purpose ...string) secret {
	return secret(key).sum([]byte("tracewatch store\x00" + strings.Join(purpose, "\x00")))
}

func (s secret) sum(parts ...[]byte) []byte {
	mac := hmac.New(sha256.New, s)
	mac.Write(bytes.Join(parts, nil))
	return mac.Sum(nil)
}

func (s secret) sign(parts ...[]byte) string { return hex.EncodeToString(s.sum(parts...)) }

func keyID(key []byte) string { return hex.EncodeToString(derive(key, "id")[:8]) }
