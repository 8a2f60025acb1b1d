package store

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
)

const dataDir = "data"

// fileName is what a file holds, the entry that it was written for, a random
// part, and a keyed tag of all that.
var fileName = regexp.MustCompile(`^([a-z_]+-[0-9]+-[0-9a-f]{16})-[0-9a-f]{8}(\.[a-z]+)$`)

// file is a segment or a checkpoint, as the manifest lists it.
type file struct {
	Name   string `json:"name"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

func (m *manifest) dataPath(name string) string { return filepath.Join(m.dir, dataDir, name) }

func (m *manifest) tagged(stem, extension string) string {
	return stem + "-" + m.key.sign([]byte(stem))[:8] + extension
}

// madeHere tells the shard's own leftovers from files that someone added.
func (m *manifest) madeHere(name string) bool {
	parts := fileName.FindStringSubmatch(name)
	return parts != nil && name == m.tagged(parts[1], parts[2])
}

// unlisted returns the names of the data files that the manifest does not hold.
func (m *manifest) unlisted() ([]string, error) {
	listed := map[string]bool{}
	for _, f := range m.whole().files() {
		listed[f.Name] = true
	}
	entries, err := os.ReadDir(filepath.Join(m.dir, dataDir))
	var names []string
	for _, entry := range entries {
		if !listed[entry.Name()] {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// writeFile writes a durable file under a name that no writer has used. It is
// no part of the store until an entry lists it.
func (m *manifest) writeFile(holds, extension string, write func(name string, w io.Writer) error) (file, error) {
	var random [8]byte
	rand.Read(random[:])
	name := m.tagged(fmt.Sprintf("%s-%08d-%x", holds, m.seq+1, random), extension)
	out, err := os.OpenFile(m.dataPath(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return file{}, err
	}
	hash := sha256.New()
	err = write(name, io.MultiWriter(out, hash))
	size, seekErr := out.Seek(0, io.SeekCurrent)
	if err := finish(out, errors.Join(err, seekErr)); err != nil {
		return file{}, errors.Join(err, os.Remove(out.Name()))
	}
	return file{name, size, hex.EncodeToString(hash.Sum(nil))}, nil
}

// openIntact opens a file after checking that it is the one that was written.
func (m *manifest) openIntact(f file) (*os.File, error) {
	in, err := os.Open(m.dataPath(f.Name))
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	if _, err = io.Copy(hash, io.NewSectionReader(in, 0, f.Bytes+1)); err == nil && hex.EncodeToString(hash.Sum(nil)) != f.SHA256 {
		err = fmt.Errorf("%s was edited or swapped: its SHA-256 is not the manifest's", in.Name())
	}
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}
