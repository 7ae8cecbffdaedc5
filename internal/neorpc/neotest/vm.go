package neotest

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
)

// cursor is an iterator over the registry.
type cursor struct{ next int }

// invokeScript runs the few instructions of Neo's virtual machine that walking an iterator needs.
func (n *Node) invokeScript(script []byte) (result object) {
	defer func() { // a script that misuses its stack faults
		if cause := recover(); cause != nil {
			result = fault(fmt.Sprint(cause))
		}
	}()
	var stack []any
	push := func(values ...any) { stack = append(stack, values...) }
	pop := func() any {
		top := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		return top
	}
	for pc := 0; pc < len(script); {
		op, operand, size := script[pc], script[pc+1:], 1
		jumpIf := func(condition bool) {
			size = 2
			if condition {
				size = int(int8(operand[0]))
			}
		}
		switch {
		case op == 0x01: // PUSHINT16
			push(int(int16(binary.LittleEndian.Uint16(operand))))
			size = 3
		case op == 0x0c: // PUSHDATA1
			size = 2 + int(operand[0])
			push(operand[1 : size-1])
		case op >= 0x10 && op <= 0x20: // PUSH0 to PUSH16
			push(int(op - 0x10))
		case op == 0x26: // JMPIFNOT
			jumpIf(!pop().(bool))
		case op == 0x30: // JMPLT
			b, a := pop().(int), pop().(int)
			jumpIf(a < b)
		case op == 0x41: // SYSCALL
			push(n.syscall(hex.EncodeToString(operand[:4]), pop))
			size = 5
		case op == 0x45: // DROP
			pop()
		case op == 0x4a: // DUP
			push(stack[len(stack)-1])
		case op == 0x4b: // OVER
			push(stack[len(stack)-2])
		case op == 0x51: // ROT
			c, b, a := pop(), pop(), pop()
			push(b, c, a)
		case op == 0x9c: // INC
			push(pop().(int) + 1)
		case op == 0xc2: // NEWARRAY0
			push([]any{})
		default:
			return fault(fmt.Sprintf("opcode %#x", op))
		}
		pc += size
	}
	var items []object
	for _, value := range stack {
		items = append(items, value.(object))
	}
	return halt(items...)
}

func (n *Node) syscall(id string, pop func() any) any {
	switch id {
	case "627d5b52": // System.Contract.Call
		contract, method, _, args := pop().([]byte), pop().([]byte), pop().(int), pop().([]any)
		if bytes.Equal(contract, hashBytes(n.network.Registry())) && string(method) == "listRelays" && len(args) == 0 {
			return new(cursor)
		}
	case "9c08ed9c": // System.Iterator.Next
		c := pop().(*cursor)
		c.next++
		return c.next <= len(n.entries)
	case "f354bf1d": // System.Iterator.Value
		return n.entries[pop().(*cursor).next-1]
	}
	panic("no such service, contract or method")
}
