package words

import "github.com/godwit-im/godwit/client"

// ReachChoice is an answer to the question of who should be able to reach the user.
type ReachChoice struct {
	Reach      client.Reach
	Who, About string
}

// ReachChoices lists the answers, the narrowest first.
var ReachChoices = []ReachChoice{
	{client.ThisComputer, "Nobody yet", "You can still use other people's links, and change this later."},
	{client.LocalNetwork, "People on this network", "At home or at work. Nothing else is needed."},
	{client.Internet, "People anywhere", "By your router, or by Tor. Your links show your IP address."},
	{client.OverTor, "People anywhere, through Tor alone", "Nobody sees your address. You both need tor installed."},
}

// Sentences about the embedded relay and Tor, which both screens say.
const (
	OwnRelay = "Your own relay holds your messages, so they reach you while Godwit is running."
	ShowsIP  = "This link shows your IP address."
	NeedsTor = "This link may need Tor, which Godwit starts. The first time can take minutes."
)

// LinkCaution says what to know before passing on a link that reaches so far, or is empty.
func LinkCaution(link client.Reach, own client.Reachability) string {
	var caution string
	switch {
	case !link.Far():
		return "This link works from " + Reach(link) + "."
	case link == client.OverTor:
		caution = "From another network, whoever takes this link needs tor installed. "
	}
	if own.Embedded && own.Chosen == client.Internet {
		caution += ShowsIP
	}
	return caution
}

// ReachTrouble says what of the chosen reach is being set up or does not work, or is empty.
func ReachTrouble(r client.Reachability) (text string) {
	if r.Works() {
		return ""
	}
	for _, p := range r.Problems {
		text += Sentence(p.Message) + " "
		if p.Hint != "" {
			text += Capital(p.Hint) + " "
		}
	}
	return text + Sentence(r.Progress)
}
