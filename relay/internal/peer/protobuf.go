package peer

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// field is one protobuf field. Its value is in bytes or varint, as its type says.
type field struct {
	number protowire.Number
	typ    protowire.Type
	bytes  []byte
	varint uint64
}

func (f field) expect(typ protowire.Type) error {
	if f.typ != typ {
		return fmt.Errorf("protobuf field %d has the wrong type", f.number)
	}
	return nil
}

// eachField visits a message's fields in order, until visit fails.
func eachField(message []byte, visit func(field) error) error {
	for len(message) > 0 {
		number, typ, size := protowire.ConsumeField(message)
		if size < 0 {
			return protowire.ParseError(size)
		}
		_, _, tagSize := protowire.ConsumeTag(message)
		f := field{number: number, typ: typ}
		switch typ {
		case protowire.BytesType:
			f.bytes, _ = protowire.ConsumeBytes(message[tagSize:])
		case protowire.VarintType:
			f.varint, _ = protowire.ConsumeVarint(message[tagSize:])
		}
		if err := visit(f); err != nil {
			return err
		}
		message = message[size:]
	}
	return nil
}

func appendBytes(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
}

func appendVarint(message []byte, number protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(message, number, protowire.VarintType), value)
}
