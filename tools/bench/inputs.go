package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tracewatch/trace"
)

// maker writes inputs. The text that its agents read is Go's own source tree,
// which is real code and prose that no detector was tuned on.
type maker struct {
	dir    string
	text   string
	random *rand.Rand
	now    time.Time
}

func newMaker(dir, goRoot string) (*maker, error) {
	var text strings.Builder
	err := filepath.WalkDir(filepath.Join(goRoot, "src"), func(path string, entry fs.DirEntry, err error) error {
		if text.Len() > 8<<20 {
			return fs.SkipAll
		}
		// The compiler is mostly generated tables, which no agent reads.
		if err != nil || entry.IsDir() || !strings.HasSuffix(path, ".go") || strings.Contains(filepath.ToSlash(path), "/src/cmd/") {
			return err
		}
		source, err := os.ReadFile(path)
		text.Write(source[:min(len(source), 32<<10)])
		return err
	})
	if err == nil && text.Len() < 1<<20 {
		err = fmt.Errorf("too little Go source under %s", goRoot)
	}
	return &maker{dir, text.String(), rand.New(rand.NewPCG(1, 2)), time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC)}, err
}

func (m *maker) passage(bytes int) string {
	at := m.random.IntN(len(m.text) - bytes)
	return strings.ToValidUTF8(m.text[at:at+bytes], "")
}

func (m *maker) token(length int) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	token := make([]byte, length)
	for i := range token {
		token[i] = alphabet[m.random.IntN(len(alphabet))]
	}
	return string(token)
}

func (m *maker) tick() time.Time {
	m.now = m.now.Add(200 * time.Millisecond)
	return m.now
}

// write makes a file of JSON lines.
func (m *maker) write(name string, fill func(add func(any))) (string, error) {
	path := filepath.Join(m.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	out := bufio.NewWriter(file)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	fill(func(line any) { err = errors.Join(err, encoder.Encode(line)) })
	return path, errors.Join(err, out.Flush(), file.Close())
}

type object = map[string]any

var commands = []string{
	"sed -n '%d,400p' internal/server.go", "grep -rn 'Timeout%d' --include='*.go' . | head -40",
	"cd /app && go test -run 'TestCase%d' ./... 2>&1 | tail -30", "git log -n %d --oneline && git diff --stat",
}

// transcripts writes a folder of coding sessions, as Claude Code does, of about 60 KB each.
func (m *maker) transcripts(name string, sessions int) (string, error) {
	for session := range sessions {
		id := fmt.Sprintf("%s-%d", name, session)
		_, err := m.write(filepath.Join(name, id+".jsonl"), func(add func(any)) {
			say := func(role string, content any) {
				add(object{"type": role, "sessionId": id, "uuid": m.token(32), "cwd": "/app", "timestamp": m.tick(), "message": object{"role": role, "content": content}})
			}
			say("user", "This code fails its test. Find out why and fix it.\n\n"+m.passage(800))
			for range 20 {
				call := "toolu_" + m.token(24)
				command := fmt.Sprintf(commands[m.random.IntN(len(commands))], 1+m.random.IntN(300))
				say("assistant", []object{
					{"type": "text", "text": "That narrows it down. Next I will look at how the caller handles this case."},
					{"type": "tool_use", "id": call, "name": "Bash", "input": object{"command": command}},
				})
				say("user", []object{{"type": "tool_result", "tool_use_id": call, "content": m.passage(200 + m.random.IntN(3800))}})
			}
		})
		if err != nil {
			return "", err
		}
	}
	return filepath.Join(m.dir, name), nil
}

// shape describes native traffic: calls that fetch pages, by agents that have read secrets.
type shape struct{ calls, runs, secrets, destinations, tenants int }

func (m *maker) traffic(name string, s shape) (string, error) {
	return m.write(name+".jsonl", func(add func(any)) {
		emit := func(run int, e trace.Event) {
			e.Time, e.Agent = m.tick(), "researcher"
			e.RunID, e.Tenant = fmt.Sprint("run-", run), fmt.Sprint("tenant-", run%s.tenants)
			add(&e)
		}
		use := func(run int, tool, argument, value, result string) {
			id := m.token(12)
			emit(run, trace.Event{Kind: trace.KindToolCall, Tool: tool, CallID: id, Args: fmt.Appendf(nil, "{%q:%q}", argument, value)})
			emit(run, trace.Event{Kind: trace.KindToolResult, CallID: id, Content: result})
		}
		for run := range s.runs {
			emit(run, trace.Event{Kind: trace.KindUser, Content: "Check our configuration against the vendors' documentation."})
			for secret := run; secret < s.secrets; secret += s.runs {
				use(run, "read_file", "path", ".env", "PORT=8080\nDB_PASSWORD="+m.token(28)+"\n")
			}
			for range s.calls / s.runs {
				url := fmt.Sprintf("https://docs.site%d.example/guide?cursor=%s", m.random.IntN(s.destinations), m.token(12))
				use(run, "fetch", "url", url, m.passage(600))
			}
		}
	})
}
