package transfer

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/godwit-im/godwit/client/internal/testprofile"
	"github.com/godwit-im/godwit/crypto/xwing"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

func TestANewStartNeedsBothTheSpareKeyAndXWing(t *testing.T) {
	k := keys{Spare: protocol.Key32{1}, Seed: protocol.Key32{2}}
	key, c, err := encapsulate(k.Spare, xwing.Seed(k.Seed).Public())
	if err != nil {
		t.Fatal(err)
	}
	gives := func(k keys) bool {
		got, err := k.decapsulate(c.Ciphertext)
		return err == nil && got == key
	}
	if !gives(k) || gives(keys{Spare: k.Spare}) || gives(keys{Seed: k.Seed}) || key == k.Spare {
		t.Error("the key is lost, or one half gives it")
	}
}

func TestKeysThatAnEarlierVersionStoredBecomeSecret(t *testing.T) {
	want, at := keys{Key: protocol.Key32{1}, Spare: protocol.Key32{2}}, profile.Number(1)
	store := testprofile.Open(t, func(tx *profile.Tx) {
		receiving.Put(tx, incoming{Key: want.Key, Spare: want.Spare, Part: 3})
		formerSending.Put(tx, at, outgoing{Key: want.Key, Part: 4})
	})
	if err := store.Update(func(tx *profile.Tx) error {
		hideKeys(tx)
		hideKeys(tx)
		in, _ := receiving.Get(tx)
		out, _ := sending.Get(tx, at)
		if got, _ := receivingKeys.Get(tx); got != want || in.Part != 3 || out.Key != want.Key || out.Part != 4 {
			t.Errorf("the transfers have become %+v, %+v and %+v", in, got, out)
		}
		if in.Key == want.Key || in.Spare == want.Spare || formerSending.Has(tx, at) || !tx.HoldsErased() {
			t.Error("a key stays where it was")
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

func TestTheVectors(t *testing.T) {
	var file struct {
		Restart struct {
			Spare      protocol.Key32 `json:"spare_key"`
			Seed       protocol.Key32 `json:"xwing_private"`
			Ciphertext protocol.Bytes `json:"ciphertext"`
			Label      protocol.Key32 `json:"ciphertext_label"`
			Key        protocol.Key32 `json:"k"`
			Name       protocol.Key32 `json:"name"`
			Label0     protocol.Key32 `json:"label_0"`
			Key0       protocol.Key32 `json:"key_0"`
		} `json:"new_start"`
	}
	data, err := os.ReadFile("../../../docs/extensions/linking-vectors.json")
	if err := protocol.First(err, json.Unmarshal(data, &file)); err != nil {
		t.Fatal(err)
	}
	v := file.Restart
	key, err := keys{Spare: v.Spare, Seed: v.Seed}.decapsulate(v.Ciphertext)
	s := series(key)
	if err != nil || key != v.Key || capsuleLabel(v.Spare) != v.Label || s.name() != v.Name || s.label(0) != v.Label0 || s.derive("part", 0) != v.Key0 {
		t.Errorf("the key is %v, %v, or what follows from it differs", key, err)
	}
}
