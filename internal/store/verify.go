package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
)

// Verdict is what Verify found in one shard.
type Verdict struct {
	Shard string
	// Entry and MAC are the end of the chain. Noted elsewhere, they show a
	// shard that was later put back to an older copy of itself.
	Entry int64
	MAC   string
	// Segments, Events and Bytes count what the manifest lists.
	Segments, Events, Bytes int64
	// Leftovers counts the writer's own replaced or unfinished files, which no reader uses.
	Leftovers int
	// Problems is empty when the shard is intact.
	Problems []error
}

// Verify checks each shard's chain and every file that it lists. It may run
// beside a writer, and changes nothing.
func Verify(dir string, key []byte) ([]Verdict, error) {
	if err := CheckKey(dir, key); err != nil {
		return nil, err
	}
	names, err := shardNames(dir)
	if err != nil {
		return nil, err
	}
	verdicts := make([]Verdict, len(names))
	for i, name := range names {
		verdicts[i] = verifyShard(keyedManifest(dir, name, key))
	}
	return verdicts, nil
}

func verifyShard(m manifest) Verdict {
	v := Verdict{Shard: filepath.Base(m.dir)}
	note := func(problem error) {
		if problem != nil {
			v.Problems = append(v.Problems, problem)
		}
	}
	var unlisted []string
	err := m.still(func() (err error) {
		if _, err = m.read(); err != nil {
			return err
		}
		note(m.checkHead())
		unlisted, err = m.unlisted()
		return err
	})
	if err != nil {
		note(err)
		return v
	}

	v.Entry, v.MAC = m.seq, m.mac
	for _, s := range m.segments {
		if v.Segments, v.Bytes = v.Segments+1, v.Bytes+s.Bytes; s.Table == eventsTable {
			v.Events += s.Rows
		}
	}
	for _, name := range unlisted {
		if m.madeHere(name) {
			v.Leftovers++
		} else {
			note(fmt.Errorf("%s is extra: the store never wrote it", m.dataPath(name)))
		}
	}
	var gone []file
	for _, f := range m.whole().files() {
		switch in, err := m.openIntact(f); {
		case err == nil:
			in.Close()
		case errors.Is(err, fs.ErrNotExist):
			gone = append(gone, f)
		default:
			note(err)
		}
	}
	// A writer may have replaced them meanwhile.
	_, err = m.read()
	note(err)
	listed := m.whole().files()
	for _, f := range gone {
		if slices.Contains(listed, f) {
			note(fmt.Errorf("%s is missing", m.dataPath(f.Name)))
		}
	}
	return v
}

// still runs look while no writer can add an entry.
func (m *manifest) still(look func() error) error {
	if _, err := os.Stat(filepath.Join(m.dir, commitLockFile)); err != nil {
		// Every writer makes the file first, and a copy may be read-only.
		return look()
	}
	return withCommitLock(m.dir, (*flock.Flock).TryRLockContext, look)
}
