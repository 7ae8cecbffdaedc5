// Package e2e holds the tests that install the real binary and use it as people do: on terminals,
// against relays in processes of their own, with signals and kills in between.
package e2e
