// Package manual tests that the links in README.md and docs/ lead somewhere.
package manual
