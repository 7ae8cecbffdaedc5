// Package report turns the rounds of a benchmark into a table of ratios.
package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"text/tabwriter"
)

// Line compares one of Godwit's figures with a peer's.
type Line struct {
	Work, Beside, Unit string
	// Target bounds Godwit's figure as a multiple of the peer's: from below if AtLeast, else from above.
	Target  float64
	AtLeast bool
	// Absolute makes Target a bound on Godwit's figure itself, whose spread is then shown.
	Absolute bool
	// Mean sums the rounds up by their mean and not their median, so that a rare cost counts.
	Mean bool
	// Godwit and Peer have a figure for each round. Peer has none if it is not installed.
	Godwit, Peer []float64
}

// Quantile returns the value below or at which a share q of values lies.
func Quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[max(int(math.Ceil(q*float64(len(values))))-1, 0)]
}

// Median returns the middle value, or the mean of the two in the middle.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func mean(values []float64) (m float64) {
	for _, v := range values {
		m += v / float64(len(values))
	}
	return m
}

// divide takes two programs that used nothing at all to be level.
func divide(a, b float64) float64 {
	if a == b {
		return 1
	}
	return a / b
}

func (l Line) typical(figures []float64) float64 {
	if l.Mean {
		return mean(figures)
	}
	return Median(figures)
}

// ratios returns Godwit's figure as a multiple of the peer's: in all, and in each round.
func (l Line) ratios() (overall float64, rounds []float64) {
	for i := range l.Peer {
		rounds = append(rounds, divide(l.Godwit[i], l.Peer[i]))
	}
	if l.Mean {
		return divide(mean(l.Godwit), mean(l.Peer)), rounds
	}
	return Median(rounds), rounds
}

// judge returns the spread of the rounds, and whether overall meets the target.
func (l Line) judge(overall float64, rounds []float64) (spread, verdict string) {
	verdict = "MISSED"
	if l.AtLeast && overall >= l.Target || !l.AtLeast && overall <= l.Target {
		verdict = "met"
	}
	return fmt.Sprintf("%.2f–%.2f", slices.Min(rounds), slices.Max(rounds)), verdict
}

// cells returns the line's part of the table, from Godwit's figure on.
func (l Line) cells() (godwit, peer, ratio, spread, verdict string) {
	peer, ratio, spread, verdict = "not installed", "-", "-", "unknown"
	if len(l.Peer) > 0 {
		overall, rounds := l.ratios()
		peer, ratio = figure(l.typical(l.Peer))+l.Unit, fmt.Sprintf("%.2f×", overall)
		spread, verdict = l.judge(overall, rounds)
	}
	if l.Absolute {
		spread, verdict = l.judge(l.typical(l.Godwit), l.Godwit)
	}
	return figure(l.typical(l.Godwit)) + l.Unit, peer, ratio, spread, verdict
}

// figure writes at least three significant digits, and no exponent.
func figure(v float64) string {
	decimals := 0
	for scaled := math.Abs(v); scaled > 0 && scaled < 100; scaled *= 10 {
		decimals++
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

// Write prints the table.
func Write(w io.Writer, lines []Line) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Work\tGodwit\tBeside\t\tRatio\tSpread\tTarget\t")
	for _, l := range lines {
		bound, unit := "≤", "×"
		if l.Absolute {
			unit = l.Unit
		}
		if l.AtLeast {
			bound = "≥"
		}
		godwit, peer, ratio, spread, verdict := l.cells()
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s %g%s\t%s\n", l.Work, godwit, l.Beside, peer, ratio, spread, bound, l.Target, unit, verdict)
	}
	return table.Flush()
}
