package demo

import (
	"strings"

	"github.com/godwit-im/godwit/client"
)

// Hint is the line of advice to show above the chat.
const Hint = "Demo: real relays and bots on this computer. Nothing is kept. Ctrl+C ends it."

const (
	homeRelay  = "Estuary"
	otherRelay = "Mudflat"

	userName    = "Newcomer"
	guideName   = "Ada"
	askerName   = "Ben"
	memberName  = "Cleo"
	teamName    = "birdwatchers"
	roomName    = "sightings"
	noticesName = "notices"
	channelName = "Godwit news"

	askerNote     = "We met at the bird hide. May I write to you?"
	askerGreeting = "Thanks for accepting! I repeat whatever you write, so you can watch it go and come back."
	teamRule      = "Be kind, and keep your distance from nests. This was written before you joined."
	notice        = "The hide opens at dawn on Saturday. Only administrators post here, but you can react."
	memberHello   = "A flock of godwits has just landed by the hide. Anyone coming?"
	memberAnswer  = "Got it. The relay that hosts this group could not read that; only we members can."
)

var welcome = []string{
	"Hello! I am a bot, and I live on another relay than you. Only you and I can read this chat.",
	"Write me anything. Your message shows ✓ once your relay has it, and ✓✓ once mine does.",
}

var posts = []string{
	"This is a channel. It is public: anyone with its link can follow it, and only its moderators post.",
	"A bar-tailed godwit flies from Alaska to New Zealand without landing once.",
}

// tour is what the guide answers, in turn. The last line is repeated.
var tour = []string{
	"That went through both relays. Now try moving house: type /move and pick " + otherRelay + ". You keep your identity, contacts and history.",
	askerName + " has asked to be your contact: /requests shows it. There is also a team, whose /rooms you are in, and a channel to read, and /help lists all that you can do.",
	"That is the tour. Run godwit without \"demo\" to make an account that lasts.",
}

func guideAnswers() func(client.Chat, client.Message) string {
	next := 0
	return func(chat client.Chat, _ client.Message) string {
		if chat.Kind != client.Direct {
			return ""
		}
		line := tour[next]
		next = min(next+1, len(tour)-1)
		return line
	}
}

func askerAnswers(_ client.Chat, m client.Message) string {
	const prefix = "You said: "
	return prefix + strings.ToValidUTF8(m.Text[:min(len(m.Text), client.MaxTextSize-len(prefix))], "")
}

func memberAnswers(chat client.Chat, _ client.Message) string {
	if chat.Kind == client.Channel {
		return ""
	}
	return memberAnswer
}
