package postgres

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/godwit-im/godwit/internal/testkit/pgtest"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Keepalives alone never fire while data waits to be acknowledged, as a notification does.
func TestTheServerGivesUpOnAVanishedMachine(t *testing.T) {
	ctx := t.Context()
	s, err := Open(ctx, pgtest.Shared(t).URL(t), relaystore.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	session, err := s.connect(ctx)
	if err != nil {
		t.Fatal(err)
	}
	defer hangUp(session)
	const show = "SELECT current_setting('tcp_user_timeout')" // which asks the socket
	want := func(what string, row pgx.Row, want string) {
		var got string
		if err := row.Scan(&got); err != nil || got != want {
			t.Errorf("%s has a timeout of %q, want %s: %v", what, got, want, err)
		}
	}
	want("the pool", s.pool.QueryRow(ctx, show), "25000")
	want("a session", session.QueryRow(ctx, show), "25000")
	if err := s.bulk(ctx, pgx.TxOptions{}, func(tx pgx.Tx) error { want("a dump", tx.QueryRow(ctx, show), "0"); return nil }); err != nil {
		t.Error(err)
	}
}
