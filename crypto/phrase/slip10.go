package phrase

import (
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/sha512"
	"encoding/binary"
	"math/big"

	"github.com/godwit-im/godwit/crypto/neo"
)

const hardened = 1 << 31

// derive walks a SLIP-10 path on the curve nist256p1.
func derive(seed []byte, path ...uint32) *neo.Key {
	sum := mac([]byte("Nist256p1 seed"), seed)
	key, err := neo.NewKey(sum[:32])
	for err != nil {
		sum = mac([]byte("Nist256p1 seed"), sum)
		key, err = neo.NewKey(sum[:32])
	}
	chain := sum[32:]
	for _, index := range path {
		key, chain = child(key, chain, index)
	}
	return key
}

func child(parent *neo.Key, chain []byte, index uint32) (*neo.Key, []byte) {
	public := parent.Public()
	data := public[:]
	if index >= hardened {
		data = append([]byte{0}, parent.Bytes()...)
	}
	order := elliptic.P256().Params().N
	for {
		sum := mac(chain, binary.BigEndian.AppendUint32(data, index))
		if k := new(big.Int).SetBytes(sum[:32]); k.Cmp(order) < 0 {
			k.Add(k, new(big.Int).SetBytes(parent.Bytes())).Mod(k, order)
			if key, err := neo.NewKey(k.FillBytes(make([]byte, 32))); err == nil {
				return key, sum[32:]
			}
		}
		data = append([]byte{1}, sum[32:]...)
	}
}

func mac(key, data []byte) []byte {
	h := hmac.New(sha512.New, key)
	h.Write(data)
	return h.Sum(nil)
}
