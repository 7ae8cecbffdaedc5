//go:build !linux

package main

import "log"

func main() { log.Fatal("godwit-bench runs only on Linux") }
