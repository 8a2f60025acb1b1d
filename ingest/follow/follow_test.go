package follow_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tracewatch/ingest/follow"
	"tracewatch/ingest/source"
	st "tracewatch/ingest/source/sourcetest"
)

// tail follows agent.jsonl in the current folder.
type tail struct {
	*testing.T
	follower *follow.Follower
	streams  []source.Stream
	cursors  map[string]source.Cursor
}

const name = "agent.jsonl"

func start(t *testing.T, text string) *tail {
	t.Chdir(t.TempDir())
	write(name, text)
	tail := &tail{T: t, cursors: map[string]source.Cursor{}}
	tail.restart()
	return tail
}

func (t *tail) restart() {
	t.follower, t.streams = st.Must(follow.New([]string{name}, nil)), nil
}

// expect looks for changes, and reads the nth stream found since the restart.
func (t *tail) expect(n int, want ...string) {
	t.Helper()
	t.streams = append(t.streams, st.Must(t.follower.Streams(t.Context(), t.cursors))...)
	chunk := st.Drain(t, t.streams[n])
	t.cursors[t.streams[n].Name()] = chunk.Cursor
	var got []string
	for i, value := range st.Values(chunk.Messages) {
		got = append(got, fmt.Sprint(chunk.Messages[i].Line, " ", strings.Join(strings.Fields(value), "")))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func write(path, text string) {
	st.Must(0, os.WriteFile(path, []byte(text), 0o600))
}

func add(text string) {
	file := st.Must(os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0))
	defer file.Close()
	st.Must(file.WriteString(text))
}

func TestALineIsReadOnceItIsWhole(t *testing.T) {
	tail := start(t, "{\"a\":1}\r\n\n{\"b\":{}")
	tail.expect(0, `1 {"a":1}`)
	add("}")
	tail.expect(0, `3 {"b":{}}`)
	tail.restart()
	add("\n{\"c\":3}\n")
	tail.expect(0, `4 {"c":3}`)
}

func TestTruncationIsSeenEvenIfTheFileHasGrownPastTheCursor(t *testing.T) {
	tail := start(t, "{\"a\":1}\n")
	tail.expect(0, `1 {"a":1}`)
	write(name, "{\"b\":2}\n{\"c\":3}\n")
	tail.expect(0, `1 {"b":2}`, `2 {"c":3}`)
}

func TestRotationWhileDown(t *testing.T) {
	tail := start(t, "{\"a\":1}\n")
	tail.expect(0, `1 {"a":1}`)
	add("{\"b\":2}\n")
	st.Must(0, os.Rename(name, "agent-2026-11-01.jsonl"))
	write(name, "{\"c\":3}\n")
	write("agent-unrelated.jsonl", "{\"d\":4}\n")
	tail.restart()
	tail.expect(0, `2 {"b":2}`)
	tail.expect(1, `1 {"c":3}`)
	if len(tail.streams) != 2 {
		t.Errorf("%d streams", len(tail.streams))
	}
}

func TestNamedFilesOfOneFolderAreEachFollowedThroughRotation(t *testing.T) {
	tail := start(t, "{\"a\":1}\n")
	write("agent2.jsonl", "{\"b\":1}\n")
	named := []string{name, "agent2.jsonl"}
	tail.follower = st.Must(follow.New(named, nil))
	tail.expect(0, `1 {"a":1}`)
	tail.expect(1, `1 {"b":1}`)
	add("{\"a\":2}\n")
	write("agent2.jsonl", "{\"b\":1}\n{\"b\":2}\n")
	for _, path := range named {
		st.Must(0, os.Rename(path, path+".1"))
		write(path, "")
	}
	tail.follower, tail.streams = st.Must(follow.New(named, nil)), nil
	tail.expect(1, `2 {"a":2}`)
	tail.expect(3, `2 {"b":2}`)
}

func TestADeletedFileIsReadToItsEnd(t *testing.T) {
	tail := start(t, "{\"a\":1}\n")
	tail.expect(0, `1 {"a":1}`)
	add("{\"b\":2}\n")
	st.Must(0, os.Remove(name))
	tail.expect(0, `2 {"b":2}`)
}

func TestADocumentIsReadAgainWhenItIsRewritten(t *testing.T) {
	tail := start(t, "{\n \"a\": 1\n}\n")
	tail.expect(0, `1 {"a":1}`)
	tail.restart()
	tail.expect(0)
	write(name, "{\n \"a\": 1,\n \"b\": 2\n}\n")
	tail.expect(0, `1 {"a":1,"b":2}`)
}

func TestACompressedFileGivesOnlyItsNewRecords(t *testing.T) {
	zipped := func(text string) string {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		st.Must(w.Write([]byte(text)))
		w.Close()
		return out.String()
	}
	tail := start(t, zipped("{\"a\":1}\n"))
	tail.expect(0, `1 {"a":1}`)
	add(zipped("{\"b\":2}\n"))
	tail.expect(0, `2 {"b":2}`)
}

// However a file is cut into writes, and with a restart between them, each line comes once.
func FuzzLinesInTwoWrites(f *testing.F) {
	f.Add("one\ntwo", uint(12))
	f.Add("}\n\n]", uint(9))
	f.Fuzz(func(t *testing.T, words string, cut uint) {
		var want, got []string
		for word := range strings.SplitSeq(words, "\n") {
			want = append(want, fmt.Sprintf(`{"word":%q}`, word))
		}
		text, path := strings.Join(want, "\n")+"\n", filepath.Join(t.TempDir(), name)
		cursors := map[string]source.Cursor{}
		for _, written := range []string{text[:cut%uint(len(text))], text} {
			write(path, written)
			st.Must(0, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
			stream := st.Must(st.Must(follow.New([]string{path}, nil)).Streams(t.Context(), cursors))[0]
			chunk := st.Drain(t, stream)
			cursors[stream.Name()], got = chunk.Cursor, append(got, st.Values(chunk.Messages)...)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
