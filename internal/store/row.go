package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"time"

	"github.com/goccy/go-json"
	"github.com/parquet-go/parquet-go"

	"tracewatch/trace"
)

// row is a row of any segment. Doc holds the whole value, so that new fields
// need no new format; the columns before it repeat what searches use.
type row struct {
	// Key is the row's identity. It is keyed, so a trace cannot make two collide.
	Key    int64 `parquet:"key,plain"`
	RunKey int64 `parquet:"run_key,dict"`
	// Time is 0 for an event that has none.
	Time   int64  `parquet:"ts,timestamp(microsecond),delta"`
	Tenant string `parquet:"tenant,dict"`
	RunID  string `parquet:"run_id,dict"`
	ID     string `parquet:"id"`
	Step   int64  `parquet:"step,delta"`
	Kind   string `parquet:"kind,dict"`
	Agent  string `parquet:"agent,dict"`
	User   string `parquet:"user,dict"`
	Tool   string `parquet:"tool,dict"`
	Doc    []byte `parquet:"doc,string"`
	Facts  []byte `parquet:"facts,string"`
}

// setters has a function for each column of row, in order.
var setters = [...]func(*row, parquet.Value){
	func(r *row, v parquet.Value) { r.Key = v.Int64() },
	func(r *row, v parquet.Value) { r.RunKey = v.Int64() },
	func(r *row, v parquet.Value) { r.Time = v.Int64() },
	func(r *row, v parquet.Value) { r.Tenant = string(v.ByteArray()) },
	func(r *row, v parquet.Value) { r.RunID = string(v.ByteArray()) },
	func(r *row, v parquet.Value) { r.ID = string(v.ByteArray()) },
	func(r *row, v parquet.Value) { r.Step = v.Int64() },
	func(r *row, v parquet.Value) { r.Kind = string(v.ByteArray()) },
	func(r *row, v parquet.Value) { r.Agent = string(v.ByteArray()) },
	func(r *row, v parquet.Value) { r.User = string(v.ByteArray()) },
	func(r *row, v parquet.Value) { r.Tool = string(v.ByteArray()) },
	func(r *row, v parquet.Value) { r.Doc = bytes.Clone(v.ByteArray()) },
	func(r *row, v parquet.Value) { r.Facts = bytes.Clone(v.ByteArray()) },
}

// The places of columns in row.
const (
	keyColumn    = 0
	runKeyColumn = 1
	kindColumn   = 7
	docColumn    = 11
)

// The kinds of row that are no events.
const (
	kindRun        = "run"
	kindFinding    = "finding"
	kindSecret     = "secret"
	kindDeadLetter = "dead_letter"
)

func (r *row) size() int64 { return int64(64 + len(r.ID) + len(r.Doc) + len(r.Facts)) }

func decode[T any](doc []byte) (T, error) {
	var value T
	if err := json.Unmarshal(doc, &value); err != nil {
		return value, fmt.Errorf("a row of the store is damaged: %w", err)
	}
	return value, nil
}

func (r *row) record() (trace.Record, error) {
	var event trace.Event
	if err := event.UnmarshalJSON(r.Doc); err != nil {
		return trace.Record{}, fmt.Errorf("an event of the store is damaged: %w", err)
	}
	facts, err := decode[trace.Facts](r.Facts)
	return trace.Record{Event: &event, Facts: facts}, err
}

// runKey needs no secret, as readers use it. A collision costs only a comparison.
func runKey(tenant, runID string) int64 {
	hash := fnv.New64a()
	hash.Write([]byte(tenant + "\x00" + runID))
	return int64(hash.Sum64())
}

func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

// rowMaker turns values into rows. Its key is the same for every shard.
type rowMaker struct{ key secret }

func (m rowMaker) identity(parts ...string) int64 {
	text := append(make([]byte, 0, 256), m.key...)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return int64(binary.LittleEndian.Uint64(sum[:]))
}

func (m rowMaker) eventIdentity(tenant string, ref trace.Ref) int64 {
	return m.identity("event", tenant, ref.RunID, ref.EventID)
}

func (m rowMaker) runIdentity(r *trace.Run) int64 { return m.identity(kindRun, r.Tenant, r.RunID) }

func (m rowMaker) findingIdentity(f *trace.Finding) int64 {
	return m.identity(kindFinding, f.Tenant, f.ID)
}

func (m rowMaker) secretIdentity(s *trace.Secret) int64 {
	return m.identity(kindSecret, s.Tenant, s.Fingerprint)
}

// setEvent makes r the row of a record, reusing the space of its Doc and its Facts.
func (r *row) setEvent(key int64, record trace.Record) error {
	e := record.Event
	facts := bytes.NewBuffer(r.Facts[:0])
	err := json.NewEncoder(facts).Encode(&record.Facts)
	*r = row{
		Key: key, RunKey: runKey(e.Tenant, e.RunID), Time: micros(e.Time), Tenant: e.Tenant, RunID: e.RunID, ID: e.ID,
		Step: int64(e.Step), Kind: string(e.Kind), Agent: e.Agent, User: e.User, Tool: e.Tool,
		Doc: e.AppendJSON(r.Doc[:0]), Facts: bytes.TrimSuffix(facts.Bytes(), []byte("\n")),
	}
	return err
}

func resultRow(kind string, key int64, value any) (row, error) {
	doc, err := json.Marshal(value)
	return row{Key: key, Kind: kind, Doc: doc}, err
}

func (m rowMaker) results(batch trace.Batch) ([]row, error) {
	rows := make([]row, 0, len(batch.Runs)+len(batch.Findings)+len(batch.Secrets))
	var failed error
	add := func(r row, err error) {
		if rows = append(rows, r); err != nil {
			failed = fmt.Errorf("store a %s: %w", r.Kind, err)
		}
	}
	for _, r := range batch.Runs {
		add(resultRow(kindRun, m.runIdentity(&r), &r))
	}
	for _, f := range batch.Findings {
		add(resultRow(kindFinding, m.findingIdentity(&f), &f))
	}
	for _, s := range batch.Secrets {
		add(resultRow(kindSecret, m.secretIdentity(&s), &s))
	}
	return rows, failed
}
