package neorpc

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// Opcodes of Neo's virtual machine. A jump's operand counts from the jump itself.
const (
	opPushInt16 = 0x01
	opPushData1 = 0x0c
	opPush0     = 0x10
	opJumpIfNot = 0x26
	opJumpLess  = 0x30
	opSyscall   = 0x41
	opDrop      = 0x45
	opDup       = 0x4a
	opOver      = 0x4b
	opRotate    = 0x51
	opIncrement = 0x9c
	opNewArray0 = 0xc2

	allCallFlags = 15
)

func syscall(name string) []byte {
	id := sha256.Sum256([]byte(name))
	return append([]byte{opSyscall}, id[:4]...)
}

func pushData(b []byte) []byte { return append([]byte{opPushData1, byte(len(b))}, b...) }

func pushInt(n int) []byte { return []byte{opPushInt16, byte(n), byte(n >> 8)} }

// callScript calls a contract's method without arguments.
func callScript(contract, method string) []byte {
	hash, _ := hex.DecodeString(strings.TrimPrefix(contract, "0x")) // New has checked it
	slices.Reverse(hash)
	return slices.Concat([]byte{opNewArray0, opPush0 + allCallFlags},
		pushData([]byte(method)), pushData(hash), syscall("System.Contract.Call"))
}

// pageScript calls a method that returns an iterator, skips some of its values, and leaves up to
// count more on the stack:
//
//	for i := 0; i < skip+count && iterator.Next(); i++ { if i >= skip { push(iterator.Value()) } }
//
// The iterator and i stay on top of the stack until the end.
func pageScript(contract, method string, skip, count int) []byte {
	const jump = 2 // its size
	next := slices.Concat([]byte{opOver}, syscall("System.Iterator.Next"))
	keep := slices.Concat([]byte{opOver}, syscall("System.Iterator.Value"), []byte{opRotate, opRotate})
	body := slices.Concat(
		[]byte{opDup}, pushInt(skip), []byte{opJumpLess, byte(jump + len(keep))}, keep,
		[]byte{opIncrement, opDup}, pushInt(skip+count),
	)
	loop := slices.Concat(next, []byte{opJumpIfNot, byte(jump + len(body) + jump)}, body)
	return slices.Concat(callScript(contract, method), []byte{opPush0},
		loop, []byte{opJumpLess, byte(-len(loop))}, []byte{opDrop, opDrop})
}
