package feed

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/renameio/v2"

	"tracewatch/trace"
)

// outbox is a folder of parcels, each the findings of one Publish. Findings are
// numbered from 1, and a parcel is named after its last. A sink's cursor is the
// last finding that it is done with; a parcel goes when all are done with it.
type outbox struct {
	dir string

	mu      sync.Mutex
	parcels []int
	last    int
	cursors map[string]int
	closed  bool
}

const (
	parcelSuffix = ".parcel"
	cursorSuffix = ".cursor"
	// This holds the messages that a sink refused for good.
	rejectedFile = "rejected.jsonl"
)

func openOutbox(dir string, sinks []string) (*outbox, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("open outbox: %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("open outbox: %w", err)
	}
	o := &outbox{dir: dir, cursors: map[string]int{}}
	saved := map[string]int{}
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), parcelSuffix); ok {
			if end, err := strconv.Atoi(name); err == nil {
				o.parcels, o.last = append(o.parcels, end), max(o.last, end)
			}
		} else if sink, ok := strings.CutSuffix(entry.Name(), cursorSuffix); ok {
			// A cursor that cannot be read is 0, which only repeats deliveries.
			text, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			saved[sink], _ = strconv.Atoi(string(text))
			o.last = max(o.last, saved[sink])
		}
	}
	// A new sink gets all that is undelivered, as it may replace a mistyped one.
	undelivered := 0
	if len(saved) > 0 {
		undelivered = slices.Min(slices.Collect(maps.Values(saved)))
	}
	for _, sink := range sinks {
		cursor, known := saved[sink]
		if !known {
			cursor = undelivered
		}
		o.cursors[sink] = cursor
		delete(saved, sink)
		err = errors.Join(err, o.saveCursor(sink))
	}
	for gone := range saved {
		if err == nil {
			err = os.Remove(filepath.Join(dir, gone+cursorSuffix))
		}
	}
	return o, err
}

func (o *outbox) path(end int) string {
	return filepath.Join(o.dir, fmt.Sprintf("%016d%s", end, parcelSuffix))
}

// append has one caller, so it writes without holding up the couriers.
func (o *outbox) append(findings []trace.Finding) error {
	parcel, err := json.Marshal(findings)
	if err != nil {
		return err
	}
	end := o.last + len(findings)
	if err := renameio.WriteFile(o.path(end), parcel, 0o600, renameio.WithTempDir(o.dir)); err != nil {
		return fmt.Errorf("write outbox: %w", err)
	}
	dir, err := os.Open(o.dir)
	if err == nil {
		err = errors.Join(dir.Sync(), dir.Close())
	}
	if err != nil {
		return fmt.Errorf("write outbox: %w", err)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.parcels, o.last = append(o.parcels, end), end
	return nil
}

// next returns the first parcel past a cursor, and its end. With none, the end is the cursor.
func (o *outbox) next(cursor int) ([]trace.Finding, int, error) {
	o.mu.Lock()
	i, _ := slices.BinarySearch(o.parcels, cursor+1)
	end := cursor
	if i < len(o.parcels) {
		end = o.parcels[i]
	}
	o.mu.Unlock()
	if end == cursor {
		return nil, cursor, nil
	}
	var findings []trace.Finding
	parcel, err := os.ReadFile(o.path(end))
	if err == nil {
		err = json.Unmarshal(parcel, &findings)
	}
	return findings, end, err
}

func (o *outbox) cursor(sink string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.cursors[sink]
}

func (o *outbox) depth(sink string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.parcels) == 0 {
		return 0
	}
	return o.last - o.cursors[sink]
}

// advance moves a sink's cursor, and removes the parcels that all are done with.
func (o *outbox) advance(sink string, cursor int) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed || cursor <= o.cursors[sink] {
		return nil
	}
	o.cursors[sink] = cursor
	err := o.saveCursor(sink)
	done := slices.Min(slices.Collect(maps.Values(o.cursors)))
	for err == nil && len(o.parcels) > 0 && o.parcels[0] <= done {
		err = os.Remove(o.path(o.parcels[0]))
		o.parcels = o.parcels[1:]
	}
	return err
}

// saveCursor overwrites in place with a fixed width, which needs no free space.
func (o *outbox) saveCursor(sink string) error {
	return writeTo(filepath.Join(o.dir, sink+cursorSuffix), 0, fmt.Appendf(nil, "%016d", o.cursors[sink]), false)
}

func (o *outbox) setAside(sink string, m message, cause error) error {
	line, err := json.Marshal(struct {
		Sink    string `json:"sink"`
		Cause   string `json:"cause"`
		Message string `json:"message"`
	}{sink, cause.Error(), string(m.body)})
	if err != nil {
		return err
	}
	return writeTo(filepath.Join(o.dir, rejectedFile), os.O_APPEND, append(line, '\n'), true)
}

// close keeps a courier that is stuck in a write from touching the folder later.
func (o *outbox) close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	return nil
}

func writeTo(path string, flag int, data []byte, durable bool) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil && durable {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
