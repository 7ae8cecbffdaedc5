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

// cells returns the line's part of the table, from Godwit's figure on.
func (l Line) cells() (godwit, peer, ratio, spread, verdict string) {
	typical := Median
	if l.Mean {
		typical = mean
	}
	godwit = figure(typical(l.Godwit)) + l.Unit
	if len(l.Peer) == 0 {
		return godwit, "not installed", "-", "-", "unknown"
	}
	ratios := make([]float64, len(l.Peer))
	for i := range ratios {
		ratios[i] = divide(l.Godwit[i], l.Peer[i])
	}
	overall := Median(ratios)
	if l.Mean {
		overall = divide(mean(l.Godwit), mean(l.Peer))
	}
	verdict = "MISSED"
	if l.AtLeast && overall >= l.Target || !l.AtLeast && overall <= l.Target {
		verdict = "met"
	}
	spread = fmt.Sprintf("%.2f–%.2f", slices.Min(ratios), slices.Max(ratios))
	return godwit, figure(typical(l.Peer)) + l.Unit, fmt.Sprintf("%.2f×", overall), spread, verdict
}

// figure writes at least three significant digits, and no exponent.
func figure(v float64) string {
	decimals := 0
	for scaled := v; scaled > 0 && scaled < 100; scaled *= 10 {
		decimals++
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

// Write prints the table.
func Write(w io.Writer, lines []Line) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Work\tGodwit\tBeside\t\tRatio\tSpread\tTarget\t")
	for _, l := range lines {
		bound := "≤"
		if l.AtLeast {
			bound = "≥"
		}
		godwit, peer, ratio, spread, verdict := l.cells()
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s %g×\t%s\n", l.Work, godwit, l.Beside, peer, ratio, spread, bound, l.Target, verdict)
	}
	return table.Flush()
}
