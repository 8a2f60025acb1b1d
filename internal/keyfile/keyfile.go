// Package keyfile keeps the local key behind fingerprints, checkpoints and the
// store's chain.
package keyfile

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const keyBytes = 32

// Load reads the key at path, or at the default path if that is empty.
func Load(path string) ([]byte, error) {
	path, err := locate(path)
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read key: %w", err)
	}
	key, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(key) != keyBytes {
		return nil, fmt.Errorf("%s is no key file: expected %d hex digits", path, 2*keyBytes)
	}
	return key, nil
}

// LoadOrTemporary is Load for commands that write nothing: where there is no
// default key yet, it returns one that lasts as long as the process.
func LoadOrTemporary(path string) ([]byte, error) {
	key, err := Load(path)
	if path == "" && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNoHome)) {
		return random(), nil
	}
	return key, err
}

// LoadOrCreate is Load, but makes the key on first use.
func LoadOrCreate(path string) ([]byte, error) {
	path, err := locate(path)
	if err != nil {
		return nil, err
	}
	if key, err := Load(path); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if err := create(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("make key: %w", err)
	}
	return Load(path)
}

// create links a finished file into place, so that processes that start
// together agree on one key.
func create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".key")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = fmt.Fprintf(file, "%x\n", random())
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Link(file.Name(), path); err != nil {
		return err
	}
	// A store must not outlive its key in a power cut.
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

var errNoHome = errors.New("no folder for the key; name one with --key-file")

func locate(path string) (string, error) {
	if path != "" {
		return path, nil
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("%w: %w", errNoHome, err)
	}
	return filepath.Join(dir, "tracewatch", "key"), nil
}

func random() []byte {
	key := make([]byte, keyBytes)
	rand.Read(key)
	return key
}
