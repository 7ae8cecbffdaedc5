package relaystore_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/godwit-im/godwit/storage/relaystore"
)

// killedPlainStore returns the path of a plain store with secrets in its file and its journal.
func killedPlainStore(t *testing.T) (path string, content []relaystore.Item) {
	live, dir := t.TempDir(), t.TempDir()
	plain := openWith(t, filepath.Join(live, "relay.db"), nil)
	fillWithSecrets(t, plain)
	check(t, os.CopyFS(dir, os.DirFS(live)))
	return filepath.Join(dir, "relay.db"), contentOf(t, plain)
}

// watchBlocks links files into another folder, which then shows what becomes of their blocks.
func watchBlocks(t *testing.T, paths ...string) (dir string) {
	dir = t.TempDir()
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if check(t, err); !bytes.Contains(data, []byte("secret")) {
			t.Fatalf("%s shows nothing", path)
		}
		check(t, os.Link(path, filepath.Join(dir, filepath.Base(path))))
	}
	return dir
}

func wantSealedAlone(t *testing.T, path, blocks string, want []relaystore.Item) {
	t.Helper()
	store := openWith(t, path, new(keyring))
	if !reflect.DeepEqual(contentOf(t, store), want) {
		t.Error("the content has changed")
	}
	if showsSecrets(t, blocks) {
		t.Error("the plain files were not overwritten")
	}
	check(t, store.Close())
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) != 1 {
		t.Errorf("the folder has %v", left)
	}
}

func TestSealingOverwritesThePlainFiles(t *testing.T) {
	path, want := killedPlainStore(t)
	wantSealedAlone(t, path, watchBlocks(t, path, path+"-journal"), want)
}

func TestAKillBeforeTheSealedStoreIsInPlaceLosesNothing(t *testing.T) {
	path, want := killedPlainStore(t)
	for _, name := range []string{path, path + "-journal"} {
		check(t, os.Link(name, name+".former"))
	}
	wantSealedAlone(t, path, watchBlocks(t, path, path+"-journal"), want)
}

func TestOverwritingGoesOnAfterAKill(t *testing.T) {
	path, want := killedPlainStore(t)
	check(t, relaystore.Seal(path, new(keyring)))
	check(t, os.WriteFile(path+".former", []byte("secret"), 0o600))
	wantSealedAlone(t, path, watchBlocks(t, path+".former"), want)
}

func TestAFailedSealingLeavesThePlainStoreWhole(t *testing.T) {
	path, want := killedPlainStore(t)
	check(t, os.MkdirAll(filepath.Join(path+".sealing", "in the way"), 0o700))
	if relaystore.Seal(path, new(keyring)) == nil {
		t.Fatal("it did not fail")
	}
	if !reflect.DeepEqual(contentOf(t, openWith(t, path, nil)), want) {
		t.Error("the content has changed")
	}
}

func TestSalvagingIntoASealedStoreOverwritesThePlainFile(t *testing.T) {
	path, _ := killedPlainStore(t)
	check(t, os.Remove(path+"-journal"))
	blocks, restored := watchBlocks(t, path), filepath.Join(t.TempDir(), "relay.db")
	remains, err := relaystore.Salvage(path, new(keyring))
	check(t, err)
	check(t, errors.Join(openWith(t, restored, new(keyring)).Close(), remains.Replace(restored)))
	wantSealedAlone(t, path, blocks, nil)
}

func TestResealingLeavesNothingOfTheOldKeyInAnOpenStore(t *testing.T) {
	dir, keys := t.TempDir(), new(recording)
	store := openWith(t, filepath.Join(dir, "relay.db"), keys)
	fillWithSecrets(t, store)
	old := keys.sealed
	keys.newest.Store(1)
	check(t, relaystore.Reseal(t.Context(), store))
	entries, err := os.ReadDir(dir)
	check(t, err)
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		check(t, err)
		for _, sealed := range old {
			if bytes.Contains(data, sealed[1:headerSize]) {
				t.Fatalf("%s has a value under the old key", entry.Name())
			}
		}
	}
}
