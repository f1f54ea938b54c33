//go:build race

package confine

// raceDetector maps far more memory than any cap would allow.
const raceDetector = true
