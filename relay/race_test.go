//go:build race

package relay_test

// raceDetector makes large tests smaller, as it slows them many times over.
const raceDetector = true
