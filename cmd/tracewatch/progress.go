package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
)

// A scan that is over sooner shows no bar.
const progressDelay = 500 * time.Millisecond

type progress struct {
	out      *os.File
	terminal bool
	start    time.Time
	bar      *progressbar.ProgressBar
}

func newProgress(out *os.File) *progress {
	return &progress{out: out, terminal: isTerminal(out), start: time.Now()}
}

// show ignores errors, as a bar that cannot be drawn is no reason to stop.
func (p *progress) show(done, total int64) {
	if !p.terminal || time.Since(p.start) < progressDelay {
		return
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(p.out), progressbar.OptionShowBytes(true),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetDescription("scanning"), progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set64(done)
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
