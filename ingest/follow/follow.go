// Package follow reads files and folders as they grow, through rotation,
// truncation and new files. It polls, which works on every file system.
package follow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"tracewatch/ingest/source"
)

// Prefix begins the name of every file's stream.
const Prefix = "file:"

const (
	// Between these bounds, looking for changes takes one part in busyShare of the
	// time, or in quietShare once no file has changed for quietAfter.
	minPause, maxPause    = 100 * time.Millisecond, 2 * time.Second
	busyShare, quietShare = 25, 200
	quietAfter            = time.Minute
)

// identity is what stays the same when a file is renamed.
type identity struct{ device, inode uint64 }

func identify(info fs.FileInfo) identity {
	stat := info.Sys().(*syscall.Stat_t)
	return identity{uint64(stat.Dev), stat.Ino} //nolint:unconvert // The type differs between systems.
}

// Follower is the source.Source of some files and folders.
type Follower struct {
	roots, ours []string
	files       map[identity]*file
	pause       time.Duration
	// open counts the files that are kept open.
	open atomic.Int64
}

// New follows the paths, which must exist. It leaves out ours: the files and
// folders that this program writes, which must not be read back.
func New(paths, ours []string) (*Follower, error) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if path == "-" || err == nil && !info.IsDir() && !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s cannot be read again after a restart: write it to a file and watch that, or use scan", path)
		}
		handle, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		handle.Close()
	}
	return &Follower{roots: paths, ours: ours, files: map[identity]*file{}}, nil
}

// Streams looks at every file once, wakes those that have changed and returns
// the new ones, in the order of their paths.
func (f *Follower) Streams(ctx context.Context, cursors map[string]source.Cursor) ([]source.Stream, error) {
	select {
	case <-time.After(f.pause):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	start := time.Now()
	l := look{Follower: f, cursors: cursors, seen: make(map[identity]bool, len(f.files))}
	for _, path := range f.ours {
		if info, err := os.Stat(path); err == nil {
			l.seen[identify(info)] = true
		}
	}
	for _, root := range f.roots {
		l.root(filepath.Clean(root))
	}
	l.rotated()
	for id, known := range f.files {
		if !l.seen[id] && known.missed(start) {
			delete(f.files, id)
		}
	}
	share := time.Duration(busyShare)
	if start.Sub(l.newest) > quietAfter {
		share = quietShare
	}
	f.pause = min(max(share*time.Since(start), minPause), maxPause)
	slices.SortFunc(l.fresh, func(a, b source.Stream) int { return strings.Compare(a.(*file).latest.path, b.(*file).latest.path) })
	return l.fresh, l.trouble
}

// look is one pass over the paths.
type look struct {
	*Follower
	cursors map[string]source.Cursor
	seen    map[identity]bool
	fresh   []source.Stream
	trouble error
	// named holds the roots that are no folders.
	named []string
	// newest is when a file last changed.
	newest time.Time
}

func (l *look) note(err error) {
	if l.trouble == nil && !errors.Is(err, fs.ErrNotExist) {
		l.trouble = err
	}
}

func (l *look) root(path string) {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		l.folder(path, info)
		return
	}
	if err == nil {
		l.file(path, info, false)
	}
	l.note(err)
	l.named = append(l.named, path)
}

func (l *look) folder(path string, info fs.FileInfo) {
	if l.seen[identify(info)] {
		return
	}
	l.seen[identify(info)] = true
	entries, err := os.ReadDir(path)
	l.note(err)
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		switch info, err := os.Stat(child); {
		case err != nil:
			l.note(err)
		case entry.IsDir() && entry.Name() != ".git":
			l.folder(child, info)
		default:
			l.file(child, info, true)
		}
	}
}

// rotated finds what used to be a named file under its new name, as in
// agent.jsonl.1 or agent-2026-11-01.jsonl, even if that happened while we were down.
// A shell's wildcard may name thousands of files, so each folder is listed once.
func (l *look) rotated() {
	listings, done := map[string][]fs.DirEntry{}, map[string]bool{}
	for _, path := range l.named {
		done[path] = true
	}
	for _, path := range l.named {
		dir, stem := filepath.Dir(path), strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		entries, listed := listings[dir]
		if !listed {
			// A folder that cannot be listed still lets the named file be read.
			entries, _ = os.ReadDir(dir)
			listings[dir] = entries
		}
		i, _ := slices.BinarySearchFunc(entries, stem, func(e fs.DirEntry, stem string) int { return strings.Compare(e.Name(), stem) })
		for ; i < len(entries) && strings.HasPrefix(entries[i].Name(), stem); i++ {
			if sibling := filepath.Join(dir, entries[i].Name()); !done[sibling] {
				done[sibling] = true
				l.ifBegun(sibling)
			}
		}
	}
}

func (l *look) ifBegun(path string) {
	if info, err := os.Stat(path); err == nil {
		if _, begun := l.cursors[streamName(path, info)]; begun || l.files[identify(info)] != nil {
			l.file(path, info, true)
		}
	}
}

func (l *look) file(path string, info fs.FileInfo, found bool) {
	id := identify(info)
	if l.seen[id] || !info.Mode().IsRegular() {
		return
	}
	l.seen[id] = true
	if l.files[id] == nil {
		name := streamName(path, info)
		l.files[id] = &file{name: name, id: id, found: found, cursor: l.cursors[name], open: &l.open, wake: make(chan struct{}, 1)}
		l.fresh = append(l.fresh, l.files[id])
	}
	l.files[id].sighted(path, info)
	if info.ModTime().After(l.newest) {
		l.newest = info.ModTime()
	}
}

// streamName leaves the device out, as its number may change with a reboot.
func streamName(path string, info fs.FileInfo) string {
	dir, _ := filepath.Abs(filepath.Dir(path))
	return fmt.Sprintf("%s%s#%d", Prefix, dir, identify(info).inode)
}
