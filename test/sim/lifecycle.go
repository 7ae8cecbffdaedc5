package sim

import (
	"strings"
	"time"
)

func (p *party) inTurn(fn func()) {
	p.turn <- struct{}{}
	defer func() { <-p.turn }()
	fn()
}

// run starts the party again after each death, and stops it when the world ends.
func (p *party) run() {
	defer p.inTurn(p.halt)
	for ctx := p.w.ctx; ; {
		select {
		case down := <-p.dying:
			p.inTurn(p.halt)
			if sleep(ctx, down) {
				p.inTurn(p.boot)
			}
		case <-ctx.Done():
			return
		}
	}
}

// halt stops the party. A dead one cannot fold its journal, and so starts again from that.
func (p *party) halt() {
	if p.stop == nil {
		return
	}
	if err := p.stop(); err != nil && !isFault(err) {
		p.w.fail("%s stopped with an error: %v", p.name, err)
	}
	p.stop = nil
}

// boot starts the party. If a fault keeps it from that, run tries again.
func (p *party) boot() {
	if p.stop != nil || p.parked > 0 {
		return
	}
	p.locked(func() {
		p.dead = false
		p.host.locked(func() { p.host.off = false })
		select {
		case <-p.dying:
		default:
		}
	})
	var err error
	p.stop, err = p.start()
	if err == nil {
		p.took("restarts", "")
	} else {
		p.failedToStart(err)
	}
}

func (p *party) failedToStart(err error) {
	if !isFault(err) {
		p.w.fail("%s does not start: %v", p.name, err)
	}
	p.locked(func() { p.die(death{lasts: time.Second}) })
}

// park stops the party as its user would, until unpark.
func (p *party) park() {
	p.inTurn(func() {
		p.parked++
		p.halt()
	})
}

func (p *party) unpark() {
	p.inTurn(func() {
		p.parked--
		p.boot()
	})
}

// isFault reports whether an error is one that was armed. The client's errors keep only the words of their causes.
func isFault(err error) bool {
	return strings.Contains(err.Error(), errDisk.Error()) || strings.Contains(err.Error(), errKilled.Error())
}
