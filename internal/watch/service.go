// Package watch runs the engine for as long as there are events: it merges live
// sources by time, hands alerts to the feed, writes the store and keeps
// checkpoints from which any restart goes on.
package watch

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"tracewatch/ingest"
	"tracewatch/ingest/source"
	"tracewatch/internal/engine"
	"tracewatch/internal/feed"
	"tracewatch/internal/store"
)

// Config sets a service up.
type Config struct {
	// Engine needs its Key and MaxMemory.
	Engine  engine.Config
	Reading ingest.Options
	Store   string
	Sinks   []feed.Sink
	// Lateness is how long an event waits for earlier ones.
	Lateness time.Duration
	// CheckpointEvery is the least time between checkpoints.
	CheckpointEvery time.Duration
	// Retention is how long the store keeps results; 0 is for ever.
	Retention time.Duration
	Log       *slog.Logger
}

// Service is one watching process.
type Service struct {
	config  Config
	rules   atomic.Pointer[rules]
	metrics *metrics

	mu     sync.Mutex
	shards map[string]*shard
	// ready says that every shard of this process is open.
	ready bool
}

// rules is what a reload changes.
type rules struct {
	engine engine.Config
	parser *ingest.Parser
}

// New returns a service that has not started.
func New(config Config) (*Service, error) {
	s := &Service{config: config, shards: map[string]*shard{}}
	s.metrics = newMetrics(s)
	return s, s.Reload(config.Engine, config.Reading)
}

// Reload changes the policy, the analyzers and the parser, and keeps all state.
func (s *Service) Reload(config engine.Config, reading ingest.Options) error {
	parser, err := ingest.NewParser(reading)
	if err == nil {
		s.rules.Store(&rules{config, parser})
	}
	return err
}

// Sources returns what to read, given a private folder in the store.
type Sources func(dir string) []source.Source

// Run reads the sources as the store's lone writer until the context ends. It
// then lets what has arrived wait its turn, and saves its state.
func (s *Service) Run(ctx context.Context, sources Sources) error {
	lone, err := s.open(store.Shard{}, s.config.Engine.MaxMemory)
	if err != nil {
		return err
	}
	lone.lastWait = min(2*s.config.Lateness+time.Second, longestLastWait)
	s.announce(1, lone)
	defer s.withdraw(lone)
	return lone.run(ctx, sources(lone.store.OutboxDir()))
}

// announce adds a shard, of the total that the process should have.
func (s *Service) announce(total int, opened *shard) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if opened != nil {
		s.shards[opened.name] = opened
	}
	s.ready = len(s.shards) == total
}

func (s *Service) withdraw(closed *shard) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.shards, closed.name)
	s.ready = false
}

func (s *Service) current() (shards []*shard, ready bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.shards)), s.ready
}
