package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	loneShard      = "main"
	outboxDir      = "outbox"
	commitLockFile = "commit.lock"
	commitLockWait = 10 * time.Second
	// Replaced segments stay this long, for the queries that are reading them.
	retirement = 2 * time.Minute
)

// Shard names the part of a store that one writer owns. The zero Shard is that
// of a lone writer.
type Shard struct {
	Name string
	// Generation is the consumer group's. A writer fences those of earlier ones.
	Generation int
}

// PartitionShard is the shard that follows a Kafka partition.
func PartitionShard(topic string, partition, generation int) Shard {
	return Shard{fmt.Sprintf("%s-%d", url.QueryEscape(topic), partition), generation}
}

// Writer adds to one shard. Its methods may be called from several goroutines.
// One that fails leaves the shard whole, and can be called again.
type Writer struct {
	mu         sync.Mutex
	manifest   manifest
	key        []byte
	rows       rowMaker
	generation int
	// alive is held until Close. The commit lock is held only for each entry,
	// so that a member that hangs does not keep the shard from its successor.
	alive   *flock.Flock
	retired []retiredFile
	now     func() time.Time
}

type retiredFile struct {
	name  string
	until time.Time
}

// OpenWriter opens a shard for writing, and makes it and the store if need be.
func OpenWriter(dir string, key []byte, shard Shard) (*Writer, error) {
	name := cmp.Or(shard.Name, loneShard)
	if !filepath.IsLocal(name) || filepath.Base(name) != name || name == "." {
		return nil, fmt.Errorf("%q cannot name a shard", name)
	}
	if err := create(dir, key); err != nil {
		return nil, err
	}
	if err := CheckKey(dir, key); err != nil {
		return nil, err
	}
	w := &Writer{manifest: keyedManifest(dir, name, key), key: key, rows: rowMaker{derive(key, "rows")}, generation: shard.Generation, now: time.Now}
	home := w.manifest.dir
	err := errors.Join(os.MkdirAll(filepath.Join(home, dataDir), dirMode), os.MkdirAll(w.OutboxDir(), dirMode))
	if err = cmp.Or(err, syncDir(filepath.Dir(home)), syncDir(dir)); err != nil {
		return nil, err
	}
	w.alive = w.aliveLock(w.generation)
	if err := w.locked(w.claim); err != nil {
		return nil, errors.Join(err, w.alive.Close())
	}
	return w, nil
}

func keyedManifest(dir, shard string, key []byte) manifest {
	return manifest{dir: filepath.Join(dir, shardsDir, shard), key: derive(key, "manifest", shard)}
}

func (w *Writer) aliveLock(generation int) *flock.Flock {
	return flock.New(filepath.Join(w.manifest.dir, fmt.Sprintf("writer-%d.lock", generation)))
}

func (w *Writer) claim() error {
	m := &w.manifest
	if _, err := m.read(); err != nil {
		return err
	}
	// To write on would cover the damage up.
	if err := m.checkHead(); err != nil {
		return err
	}
	previous := w.aliveLock(m.generation)
	defer previous.Close()
	// Generations start again when a group is deleted, so only a living
	// writer outranks a lower one.
	if m.generation > w.generation {
		if free, err := previous.TryLock(); !free {
			return cmp.Or(err, fmt.Errorf("%s: %w", m.dir, ErrFenced))
		}
	}
	if free, err := w.alive.TryLock(); !free {
		return cmp.Or(err, fmt.Errorf("%s: %w", m.dir, ErrLocked))
	}
	if m.lines == 0 {
		m.generation = w.generation
		if err := m.restart(w.now()); err != nil {
			return err
		}
	}
	if m.generation != w.generation {
		if err := m.append(&entry{Op: "claim", Generation: w.generation, Edition: m.edition}, w.now()); err != nil {
			return err
		}
		// Its holder, if any, is fenced by the entry.
		_ = os.Remove(previous.Path())
	}
	leftovers, err := m.unlisted()
	for _, name := range leftovers {
		if m.madeHere(name) {
			w.retired = append(w.retired, retiredFile{name: name})
		}
	}
	return errors.Join(err, m.writeHead(), w.deleteRetired())
}

// withCommitLock runs do while no entry can be added by another process.
func withCommitLock(dir string, lock func(*flock.Flock, context.Context, time.Duration) (bool, error), do func() error) error {
	ctx, cancel := context.WithTimeout(context.Background(), commitLockWait)
	defer cancel()
	file := flock.New(filepath.Join(dir, commitLockFile))
	defer file.Close()
	if _, err := lock(file, ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", file.Path(), err)
	}
	return do()
}

func (w *Writer) locked(do func() error) error {
	return withCommitLock(w.manifest.dir, (*flock.Flock).TryLockContext, do)
}

// checkOwner fails once the writer is closed or fenced.
func (w *Writer) checkOwner() error {
	if !w.alive.Locked() {
		return fs.ErrClosed
	}
	now := w.manifest
	now.segments = slices.Clip(now.segments)
	changed, err := now.read()
	switch {
	case err != nil || !changed:
		return err
	case now.seq < w.manifest.seq:
		return fmt.Errorf("%s was cut or replaced while it was being written", now.path())
	}
	return fmt.Errorf("%s: %w", now.dir, ErrFenced)
}

// change is an entry in the making.
type change struct {
	entry
	// scrub says that the replaced files hold text that must not stay on disk.
	scrub bool
}

// commit lets build write files for one entry, and publishes all or none of them.
func (w *Writer) commit(op string, build func(*change) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	m := &w.manifest
	c := change{Op: op, Generation: w.generation, Edition: m.edition}
	if err := w.checkOwner(); err != nil {
		return err
	}
	oldCheckpoint := m.checkpoint
	err := build(&c)
	if err == nil && (len(c.Add) > 0 || len(c.Replace) > 0 || c.Checkpoint != nil) {
		if err = syncDir(filepath.Join(m.dir, dataDir)); err == nil {
			err = w.locked(func() error {
				if err := w.checkOwner(); err != nil {
					return err
				}
				return m.append(&c.entry, w.now())
			})
		}
	}
	if err != nil {
		return w.abandon(&c, err)
	}

	for _, s := range c.Replace {
		for _, name := range s.Old {
			w.retired = append(w.retired, retiredFile{name, w.now().Add(retirement)})
		}
	}
	if c.Checkpoint != nil && oldCheckpoint != nil {
		w.retired = append(w.retired, retiredFile{name: oldCheckpoint.Name})
	}
	if c.scrub {
		// Segments that compaction replaced may hold the text too.
		w.endRetirement()
	}
	return w.deleteRetired()
}

// abandon frees what space it can after a failed change.
func (w *Writer) abandon(c *change, cause error) error {
	if !errors.Is(cause, errUnsure) {
		for _, f := range c.files() {
			w.retired = append(w.retired, retiredFile{name: f.Name})
		}
	}
	w.endRetirement()
	// A successor deletes files that this writer was using, and that is the real cause.
	if owner := w.checkOwner(); errors.Is(owner, ErrFenced) {
		cause = owner
	}
	return errors.Join(cause, w.deleteRetired())
}

func (w *Writer) endRetirement() {
	for i := range w.retired {
		w.retired[i].until = time.Time{}
	}
}

func (w *Writer) deleteRetired() error {
	var failed error
	w.retired = slices.DeleteFunc(w.retired, func(f retiredFile) bool {
		if f.until.After(w.now()) {
			return false
		}
		if err := os.Remove(w.manifest.dataPath(f.name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			failed = err
			return false
		}
		return true
	})
	return failed
}

// OutboxDir is a private folder that follows the shard. The store never looks inside.
func (w *Writer) OutboxDir() string { return filepath.Join(w.manifest.dir, outboxDir) }

// Close gives the shard up.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endRetirement()
	return errors.Join(w.deleteRetired(), w.alive.Close())
}
