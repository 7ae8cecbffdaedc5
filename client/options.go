package client

import (
	"cmp"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/connect"
	"github.com/godwit-im/godwit/client/internal/engine"
	"github.com/godwit-im/godwit/client/internal/hooks"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/way"
	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/internal/tor"
)

// Options says which profile to use, and how.
type Options struct {
	// Dir is the profile's folder.
	Dir string
	// Passphrase is called when the profile has one and it is needed. Its error is returned as it is.
	Passphrase func() (string, error)
	// Keyring lets a new profile without a passphrase keep its key in the OS keyring, if there is one.
	Keyring bool
	// Offline puts off connecting until a method needs the network. Reading and queueing never do.
	Offline bool
	// Screen says that a person reads along. It implies Standby.
	Screen bool
	// Standby unlocks the keys at [Open] even if another process owns the profile, so that this one
	// can take over with no prompt. It takes over at once from a process that is Offline and no standby.
	Standby bool
	// Restart is set by a process that can start itself anew from the installed program. It is
	// called, on a goroutine of its own, when a newer Godwit asks for that. It must lead to [Client.Close].
	Restart func()
	// FetchOnRequest keeps files from being fetched in the background while this process has the profile.
	FetchOnRequest bool
	// AcceptLoss opens the profile despite [CodeJournalLost], and gives up for good what is missing.
	AcceptLoss bool
	// StartRelay starts the embedded relay on a data folder, listening on loopback or also on the
	// local network. Without it, the account must live on another relay. Package relay has one:
	//
	//	func(dir string, lan bool) (client.EmbeddedRelay, error) { return relay.Embed(dir, lan) }
	StartRelay func(dir string, lan bool) (EmbeddedRelay, error)
	// Proxy carries every connection of the client and of its embedded relay, and names are resolved
	// there. It is HOST:PORT for SOCKS5, or socks5:// or http:// and [USER:PASSWORD@]HOST:PORT. If it
	// is empty, HTTPS_PROXY or ALL_PROXY is used for public hosts that NO_PROXY does not name.
	Proxy string
	// Torrc names a file of extra lines for Godwit's own tor, such as bridges. Empty means GODWIT_TORRC.
	Torrc string
	// TorProgress, if it is set, is told in words how Godwit's own tor is doing, while this process
	// runs it. It must not block.
	TorProgress func(string)
	// RecoveryProgress, if it is set, is told how far [Open] has got with a [Recover] that was cut short.
	RecoveryProgress func(BackupProgress)
	// SettingsFile is where the keywords and the choices about notifications are read, whenever it changes.
	SettingsFile string
	// Logger gets no keys and no message text. It may get the IDs of accounts, chats and relays. Nil discards.
	Logger *slog.Logger
	// LogFile, if Logger writes to one, is kept under the profile's keys.
	LogFile *LogFile
	// Hooks is for this module's own tests.
	Hooks hooks.Hooks

	// recovering is set by [Recover], which merges its backup itself.
	recovering bool
	// admitted is the connection on which [Create] had the account admitted, or nil.
	admitted *session.Conn
}

// EmbeddedRelay is a relay running in this process, as package relay's Embed returns it.
type EmbeddedRelay = embedding.Relay

// Setup describes the account that [Create] makes or takes back.
type Setup struct {
	// Name is what others see. When recovering it may be empty.
	Name string
	// Link is a relay link, or a contact invite; [LinkKind] tells which. Empty means the embedded
	// relay. With an invite the account lives on the inviter's relay if that admits it, else on the
	// embedded one, and a contact request is queued.
	Link string
	// Reach is how far the embedded relay can be reached. Empty means [ThisComputer], or with LAN,
	// [LocalNetwork].
	Reach Reach
	LAN   bool
	// Passphrase protects the profile, if it is not empty.
	Passphrase string
	// Network is "open", "public" or a network context. Empty means the link's, or else "open".
	Network string
	// NeoRPC is the address of a Neo JSON-RPC node. Every network but the open one needs it; there,
	// Link may also be a relay ID, or empty to pick a relay from the registry.
	NeoRPC string
	// Phrase takes back the account with these 24 words. Its other devices lose access. The
	// contacts come back if the relay has kept their sealed list.
	Phrase string
	// Key is a P-256 private key, from a wallet, to use instead of a new phrase.
	Key []byte
	// Recover lets Key take back an account that already has a home, as Phrase does.
	Recover bool
}

func (options Options) proxy() way.Proxy {
	if options.Hooks.Dial != nil { // that network has no environment
		return way.Proxy{Address: strings.TrimSpace(options.Proxy)}
	}
	return way.ProxyOf(options.Proxy)
}

func (options Options) config() engine.Config {
	config := engine.Config{Log: options.Logger, Dir: options.Dir, SettingsFile: options.SettingsFile, FetchUnasked: !options.FetchOnRequest}
	config.Config = connect.Config{Now: options.Hooks.Now, Hooks: options.Hooks, Way: way.Config{
		Proxy: options.proxy(), Dial: options.Hooks.Dial, Log: options.Logger,
		TorDir: filepath.Join(options.Dir, torFolder), Torrc: cmp.Or(options.Torrc, os.Getenv("GODWIT_TORRC")),
	}}
	if options.TorProgress != nil {
		config.Way.TorChanged = func(state tor.State) {
			if state.Started && (state.Percent < 100 || state.Err != nil) {
				options.TorProgress(state.String())
			}
		}
	}
	config.Admitted = options.admitted
	if config.Now == nil {
		config.Now = time.Now
	}
	if options.StartRelay != nil {
		config.StartRelay = func(lan bool) (EmbeddedRelay, error) {
			return options.StartRelay(filepath.Join(options.Dir, engine.RelayFolder), lan)
		}
	}
	return config
}
