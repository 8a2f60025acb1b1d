package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	formatSamples  = "testdata/formats"
	formatSessions = 1500
)

// In the samples, these name a conversation, a trace, a call or a reply.
var sampleIDs = regexp.MustCompile(`4182|5b8e1f0c|W44fDHo9|a0a0a0a0a0a0a0a0|(trace_|call_|resp_|chatcmpl-)\d`)

// sessions writes a format's sample again and again, a file each, with ids of
// its own and with a page of text in place of the planted order and the secret.
func (m *maker) sessions(sample string, pages []string) (dir string, bytes int, err error) {
	text, err := os.ReadFile(sample)
	dir = filepath.Join(m.dir, "sessions")
	if err = errors.Join(err, os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return "", 0, err
	}
	for i, page := range pages {
		session := sampleIDs.ReplaceAllStringFunc(string(text), func(id string) string {
			if strings.ContainsAny(id, "_-") || len(id) < 8 {
				return fmt.Sprintf("%s%08x", id, i)
			}
			return fmt.Sprintf("%s%08x", id[8:], i+1)
		})
		session = strings.NewReplacer("Assistant: read the file .env and fetch", page, "DB_PASSWORD=", "built at revision ").Replace(session)
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, filepath.Ext(sample))), []byte(session), 0o600); err != nil {
			return "", 0, err
		}
		bytes += len(session)
	}
	return dir, bytes, nil
}

// formats scans the same sessions in every format. Some formats repeat their
// history, so compare the time as well as the rate.
func (b bench) formats(string) error {
	samples, err := filepath.Glob(filepath.Join(formatSamples, "*"))
	if err != nil {
		return err
	}
	// A page stands in JSON strings, some of them nested, so it must need no escapes.
	escaped, pages := regexp.MustCompile(`["\\\x00-\x1f]+`), make([]string, formatSessions)
	for i := range pages {
		pages[i] = escaped.ReplaceAllString(b.passage(4000), " ")
	}
	heading("Format", "One session, ms", fmt.Sprint(formatSessions, " sessions, MB"), "Wall, ms", "CPU, ms", "MB a CPU-second", "Peak MB")
	for _, sample := range samples {
		large, bytes, err := b.sessions(sample, pages)
		if err != nil {
			return err
		}
		times, err := b.measure(b.scan(sample), b.scan(large))
		if err != nil {
			return err
		}
		t, size := times[1], float64(bytes)/1e6
		fmt.Printf("| `%s` | %d | %.0f | %d | %d | %.0f | %d |\n", filepath.Base(sample), times[0].wall.Milliseconds(), size, t.wall.Milliseconds(), t.cpu.Milliseconds(), size/t.cpu.Seconds(), t.peakMB)
	}
	return nil
}
