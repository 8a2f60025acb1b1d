package store

import (
	"bufio"
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	manifestFile = "manifest"
	// headFile repeats the last entry's number and MAC, so that a manifest
	// that was cut between two lines shows.
	headFile  = "head"
	macDigits = 2 * sha256.Size
	// A manifest starts afresh once it is this much over twice its first entry.
	manifestSlack = 256 << 10
)

// entry is one line of a manifest, after its MAC and a space. The first line
// holds the whole state, and each later one a change.
type entry struct {
	Format int       `json:"format,omitempty"`
	Seq    int64     `json:"seq"`
	Time   time.Time `json:"time"`
	// Op names the change for people.
	Op string `json:"op"`
	// Prev is the MAC of the entry before.
	Prev       string    `json:"prev"`
	Generation int       `json:"generation,omitempty"`
	Edition    int64     `json:"edition,omitempty"`
	Replace    []splice  `json:"replace,omitempty"`
	Add        []segment `json:"add,omitempty"`
	Checkpoint *file     `json:"checkpoint,omitempty"`
}

// splice puts New where the first of Old was.
type splice struct {
	Old []string  `json:"old"`
	New []segment `json:"new,omitempty"`
}

// manifest is the state of a shard, as far as its file has been read.
type manifest struct {
	dir string
	// key checks the chain. A reader has none.
	key secret

	seq        int64
	mac        string
	generation int
	// edition changes when stored results are masked or expire, and tells
	// readers to forget those that they hold.
	edition int64
	// segments are in the order of publication.
	segments   []segment
	checkpoint *file

	// firstSize, lastStart and size are byte offsets, and lines counts up to size.
	firstSize, lastStart, size int64
	lines                      int
}

func (m *manifest) path() string { return filepath.Join(m.dir, manifestFile) }

// read takes in the entries that were added, and reports whether there were
// any. An unfinished last line is not yet an entry.
func (m *manifest) read() (bool, error) {
	file, err := os.Open(m.path())
	if errors.Is(err, fs.ErrNotExist) && m.seq == 0 {
		// The head is written second: with no manifest by now, that one was removed.
		if _, headErr := os.Stat(filepath.Join(m.dir, headFile)); headErr != nil {
			return false, nil
		}
		file, err = os.Open(m.path())
	}
	if err != nil {
		return false, err
	}
	defer file.Close()
	before := m.mac
	if !m.endsWithin(file) {
		*m = manifest{dir: m.dir, key: m.key}
	}
	if _, err := file.Seek(m.size, io.SeekStart); err != nil {
		return false, err
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF) && m.lines == 0:
			return false, fmt.Errorf("%s was cut: it has no whole entry", m.path())
		case errors.Is(err, io.EOF):
			return m.mac != before, nil
		case err != nil:
			return false, err
		}
		if err := m.take(line); err != nil {
			return false, fmt.Errorf("%s:%d: %w", m.path(), m.lines+1, err)
		}
	}
}

// endsWithin reports whether the last entry read is still in its place. It is
// not once the manifest has started afresh, or a failed write was undone.
func (m *manifest) endsWithin(file *os.File) bool {
	mac := make([]byte, macDigits)
	_, err := file.ReadAt(mac, m.lastStart)
	return err == nil && string(mac) == m.mac
}

func (m *manifest) take(line []byte) error {
	mac, body, _ := bytes.Cut(line, []byte(" "))
	var e entry
	if len(mac) != macDigits || json.Unmarshal(body, &e) != nil {
		return errors.New("the entry is damaged")
	}
	if err := checkFormat("the manifest", e.Format); err != nil {
		return err
	}
	switch {
	case m.key != nil && !hmac.Equal(mac, []byte(m.key.sign(body))):
		return errors.New("the entry was edited, or belongs to another shard or store")
	case m.lines == 0 && e.Format == 0:
		return errors.New("the start of the manifest is missing")
	case m.lines > 0 && (e.Prev != m.mac || e.Seq != m.seq+1):
		return errors.New("the chain is broken: an entry was removed, repeated or moved")
	}
	if err := m.apply(e); err != nil {
		return err
	}
	if m.lines == 0 {
		m.firstSize = int64(len(line))
	}
	m.mac, m.lastStart, m.size, m.lines = string(mac), m.size, m.size+int64(len(line)), m.lines+1
	return nil
}

func (m *manifest) apply(e entry) error {
	for _, f := range e.files() {
		if !fileName.MatchString(f.Name) {
			return fmt.Errorf("%q is no name of a store's file", f.Name)
		}
	}
	if len(e.Replace) > 0 {
		successors := map[string][]segment{}
		for _, s := range e.Replace {
			for _, name := range s.Old {
				successors[name], s.New = s.New, nil
			}
		}
		kept := make([]segment, 0, len(m.segments))
		for _, s := range m.segments {
			if next, replaced := successors[s.Name]; replaced {
				kept = append(kept, next...)
			} else {
				kept = append(kept, s)
			}
		}
		m.segments = kept
	}
	m.segments = append(m.segments, e.Add...)
	if e.Checkpoint != nil {
		m.checkpoint = e.Checkpoint
	}
	m.seq, m.generation, m.edition = e.Seq, e.Generation, e.Edition
	return nil
}

// files lists the files that the entry brings in.
func (e *entry) files() []file {
	var files []file
	segments := slices.Clip(e.Add)
	for _, s := range e.Replace {
		segments = append(segments, s.New...)
	}
	for _, s := range segments {
		files = append(files, s.file)
	}
	if e.Checkpoint != nil {
		files = append(files, *e.Checkpoint)
	}
	return files
}

// whole is the state as one entry.
func (m *manifest) whole() *entry {
	return &entry{Format: Format, Op: "start", Generation: m.generation, Edition: m.edition, Add: m.segments, Checkpoint: m.checkpoint}
}

func (m *manifest) table(t table) []segment {
	return slices.DeleteFunc(slices.Clone(m.segments), func(s segment) bool { return s.Table != t })
}

// seal makes e the next line of the chain.
func (m *manifest) seal(e *entry, now time.Time) ([]byte, error) {
	e.Seq, e.Prev, e.Time = m.seq+1, m.mac, now.UTC()
	body, err := json.Marshal(e)
	body = append(body, '\n')
	return append([]byte(m.key.sign(body)+" "), body...), err
}

// errUnsure says that a failed entry may stand all the same.
var errUnsure = errors.New("the entry could not be taken back")

// append adds an entry, or leaves the manifest as it was. The caller holds the
// commit lock.
func (m *manifest) append(e *entry, now time.Time) error {
	if m.size > 2*m.firstSize+manifestSlack {
		if err := m.restart(now); err != nil {
			return err
		}
	}
	line, err := m.seal(e, now)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(m.path(), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	// A writer that was killed may have left half a line.
	if err = file.Truncate(m.size); err == nil {
		_, err = file.Write(line)
	}
	if err := finish(file, err); err != nil {
		if os.Truncate(m.path(), m.size) != nil {
			return errors.Join(err, errUnsure)
		}
		return err
	}
	if err := m.take(line); err != nil {
		return errors.Join(err, errUnsure)
	}
	// The entry stands. A head that lags, as after a crash, is still a true one.
	_ = m.writeHead()
	return nil
}

// restart replaces the file with one entry that holds the state and goes on
// with the chain.
func (m *manifest) restart(now time.Time) error {
	line, err := m.seal(m.whole(), now)
	if err != nil {
		return err
	}
	if err := replaceFile(m.path(), line); err != nil {
		return err
	}
	*m = manifest{dir: m.dir, key: m.key}
	return errors.Join(m.take(line), m.writeHead(), syncDir(m.dir))
}

func replaceFile(path string, content []byte) error {
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := finish(file, err); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
