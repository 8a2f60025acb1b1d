package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"tracewatch/ingest/kafka"
	"tracewatch/ingest/source"
	"tracewatch/internal/feed"
	"tracewatch/internal/keyfile"
	"tracewatch/internal/watch"
)

// watching holds the flags of watch.
type watching struct {
	setup
	watchSources
	config    watch.Config
	sinks     []string
	metrics   string
	logFormat choice
	logLevel  slog.Level
}

func watchCommand() *cobra.Command {
	w := watching{live: true, logFormat: choice{"text", []string{"text", "json"}}}
	w.config = watch.Config{Lateness: 2 * time.Second, CheckpointEvery: time.Minute, Retention: 90 * 24 * time.Hour}
	cmd := &cobra.Command{
		Use:   "watch [PATH...]",
		Short: "Detect for as long as traces arrive, from files, Kafka or OTLP",
		Long: `Watch analyses traces as they arrive, keeps masked results in a store, and sends alerts
to the sinks. After a restart it goes on where it was. SIGHUP reloads the policy and the rules.`,
		Example: `  tracewatch watch ~/.claude/projects
  tracewatch watch --kafka broker:9092 --topic traces --sink file:alerts.jsonl --metrics 9464
  tracewatch watch --otlp 4318`,
		RunE: func(cmd *cobra.Command, paths []string) error { return w.run(cmd.Context(), paths) },
	}
	w.setup.addFlags(cmd)
	w.watchSources.addFlags(cmd)
	flags := cmd.Flags()
	flags.Lookup("store").Usage = "store `folder` (default: tracewatch/store in your state folder)"
	flags.StringArrayVar(&w.sinks, "sink", []string{"stdout"}, "send alerts to this `URL`, such as file:PATH or https://HOST/hook; repeatable")
	flags.StringVar(&w.metrics, "metrics", "", "serve /metrics, /healthz and /readyz on this `address`; a bare port means loopback")
	flags.Var(period{&w.config.Lateness}, "lateness", "how long each event waits for earlier ones")
	flags.Var(period{&w.config.Retention}, "retention", "how long the store keeps results; 0 is for ever")
	flags.Var(period{&w.config.CheckpointEvery}, "checkpoint-every", "the least time between checkpoints")
	flags.Var(&w.logFormat, "log-format", "format of the log on stderr: text, json")
	flags.TextVar(&w.logLevel, "log-level", slog.LevelInfo, "least `level` to log: debug, info, warn, error")
	return cmd
}

func (w *watching) run(ctx context.Context, paths []string) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal then ends the process at once, which loses nothing either.
	context.AfterFunc(ctx, stop)
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)

	if err := w.check(paths, w.storeDir); err != nil {
		return err
	}
	err := w.configure()
	for _, sink := range w.config.Sinks {
		defer sink.Close()
	}
	if err != nil {
		return err
	}
	service, err := watch.New(w.config)
	if err != nil {
		return err
	}
	go w.reloadOn(hangUps, service)
	if w.metrics != "" {
		server, err := w.serveMetrics(service.Handler())
		if err != nil {
			return fmt.Errorf("--metrics: %w", err)
		}
		defer server.Close()
	}
	return w.watch(ctx, service, w.config, paths, w.outputs())
}

func (w *watching) configure() (err error) {
	c, options := &w.config, &slog.HandlerOptions{Level: w.logLevel}
	if c.Log = slog.New(slog.NewTextHandler(os.Stderr, options)); w.logFormat.chosen == "json" {
		c.Log = slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	if c.Engine, c.Reading, err = w.load(); err != nil {
		return err
	}
	if c.Store = w.storeDir; c.Store == "" {
		if c.Store, err = defaultStore(); err != nil {
			return err
		}
	}
	for _, spec := range w.sinks {
		sink, err := feed.ParseSink(spec, feed.Dialers{Kafka: dialKafkaSink})
		if err != nil {
			return err
		}
		c.Sinks = append(c.Sinks, sink)
	}
	c.Engine.Key, err = keyfile.LoadOrCreate(w.keyFile)
	return err
}

func defaultStore() (string, error) {
	home, err := os.UserHomeDir()
	state := os.Getenv("XDG_STATE_HOME")
	if state == "" && err != nil {
		return "", fmt.Errorf("no folder for the store; name one with --store: %w", err)
	}
	return filepath.Join(cmp.Or(state, filepath.Join(home, ".local", "state")), "tracewatch", "store"), nil
}

// outputs lists what this process writes, which may lie in a folder that it follows.
func (w *watching) outputs() []string {
	paths := []string{w.config.Store, "/dev/stdout", "/dev/stderr"}
	for _, sink := range w.config.Sinks {
		if sink.File != "" {
			paths = append(paths, sink.File)
		}
	}
	return paths
}

func (w *watching) reloadOn(hangUps <-chan os.Signal, service *watch.Service) {
	for range hangUps {
		config, reading, err := w.load()
		if err == nil {
			err = service.Reload(config, reading)
		}
		if err != nil {
			w.config.Log.Error("not reloaded: the earlier policy and rules stay", "error", err)
		} else {
			w.config.Log.Info("reloaded the policy and the rules")
		}
	}
}

func (w *watching) serveMetrics(handler http.Handler) (*http.Server, error) {
	listener, err := net.Listen("tcp", source.OnLoopback(w.metrics))
	if err != nil {
		return nil, err
	}
	w.config.Log.Info("serving metrics", "address", listener.Addr().String())
	server := &http.Server{Handler: handler, ReadTimeout: 10 * time.Second}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			w.config.Log.Error("metrics stopped", "error", err)
		}
	}()
	return server, nil
}

// kafkaSink tells the feed which failures are final.
type kafkaSink struct{ *kafka.Producer }

func dialKafkaSink(url string) (feed.Producer, error) {
	producer, err := kafka.NewProducer(url)
	return kafkaSink{producer}, err
}

func (k kafkaSink) Send(ctx context.Context, keys, values [][]byte) error {
	err := k.Producer.Send(ctx, keys, values)
	if errors.Is(err, kafka.ErrTooLarge) {
		return fmt.Errorf("%w: %w", feed.ErrRefused, err)
	}
	return err
}
