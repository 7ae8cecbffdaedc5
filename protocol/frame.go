package protocol

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// readLength reads the unsigned varint that precedes a relay-to-relay message. It must be in
// its shortest form and at most nine bytes long. A stream that ends before it gives [io.EOF].
func readLength(r io.Reader) (uint64, error) {
	var length uint64
	var b [1]byte
	for i := range 9 {
		if _, err := io.ReadFull(r, b[:]); err != nil {
			if i > 0 && errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			return 0, err
		}
		length |= uint64(b[0]&0x7f) << (7 * i)
		switch {
		case b[0] == 0 && i > 0:
			return 0, errors.New("length prefix is not in its shortest form")
		case b[0] < 0x80:
			return length, nil
		}
	}
	return 0, errors.New("length prefix is longer than nine bytes")
}

// ErrFrameTooLarge means that a length prefix is over [MaxFrameSize].
var ErrFrameTooLarge = fmt.Errorf("frame is larger than %d bytes", MaxFrameSize)

// ReadFrame reads one length-prefixed message. Memory grows only as its bytes arrive.
func ReadFrame(r io.Reader) ([]byte, error) {
	length, err := readLength(r)
	if err != nil {
		return nil, err
	}
	if length > MaxFrameSize {
		return nil, ErrFrameTooLarge
	}
	payload, err := io.ReadAll(io.LimitReader(r, int64(length)))
	if err == nil && uint64(len(payload)) < length {
		err = io.ErrUnexpectedEOF
	}
	return payload, err
}

// AppendFrame appends payload with its length prefix.
func AppendFrame(dst, payload []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(payload))), payload...)
}
