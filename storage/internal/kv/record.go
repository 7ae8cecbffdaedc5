package kv

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"iter"
	"slices"
)

// A record is one commit: the salt, the generation, the length of the changes and their CRC-32C, and
// then the changes. Each is a table, a key and a value, with their lengths as varints; an empty value
// is a deletion. Zeros fill the last block, so that writing a record never puts an earlier one at risk.
const (
	blockSize  = 4096
	stampSize  = 16 + 8
	headerSize = stampSize + 4 + 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func padded(size int) int { return (size + blockSize - 1) / blockSize * blockSize }

// stamp returns what the records of the mark's generation start with.
func (m mark) stamp() []byte { return binary.BigEndian.AppendUint64(m.Salt[:], m.Generation) }

func appendSized[T string | []byte](b []byte, part T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(part))), part...)
}

// encodeRecord writes over buffer.
func encodeRecord(buffer []byte, at mark, changes iter.Seq[change]) []byte {
	size := headerSize + blockSize
	for c := range changes {
		size += c.size()
	}
	b := append(append(slices.Grow(buffer[:0], size), at.stamp()...), make([]byte, headerSize-stampSize)...)
	for c := range changes {
		b = appendSized(appendSized(appendSized(b, c.table), c.key), c.value)
	}
	binary.BigEndian.PutUint32(b[stampSize:], uint32(len(b)-headerSize))
	binary.BigEndian.PutUint32(b[stampSize+4:], crc32.Checksum(b[headerSize:], castagnoli))
	return append(b, make([]byte, padded(len(b))-len(b))...)
}

// cutRecord returns the changes of the record that data starts with, if that is whole and has the stamp.
func cutRecord(data, stamp []byte) (changes, rest []byte, ok bool) {
	if len(data) < headerSize || !bytes.HasPrefix(data, stamp) {
		return nil, data, false
	}
	size := int64(binary.BigEndian.Uint32(data[stampSize:]))
	if size == 0 || size > int64(len(data)-headerSize) {
		return nil, data, false
	}
	changes = data[headerSize:][:size]
	if crc32.Checksum(changes, castagnoli) != binary.BigEndian.Uint32(data[stampSize+4:]) {
		return nil, data, false
	}
	return changes, data[min(padded(headerSize+len(changes)), len(data)):], true
}

// CutSized splits off a part that has its length before it, as a varint.
func CutSized(data []byte) (part, rest []byte, ok bool) {
	size, width := binary.Uvarint(data)
	if width <= 0 || size > uint64(len(data)-width) {
		return nil, nil, false
	}
	return data[width:][:size], data[width:][size:], true
}

func cutChange(data []byte) (c change, rest []byte, ok bool) {
	table, rest, _ := CutSized(data)
	key, rest, _ := CutSized(rest)
	value, rest, ok := CutSized(rest)
	c = change{table: string(table), key: string(key)}
	if len(value) > 0 {
		c.value = bytes.Clone(value)
	}
	return c, rest, ok && c.table != "" && (c.key != counterKey || len(value) == 8)
}
