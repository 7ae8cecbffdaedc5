package relay

// EmbedWith is Embed with hooks.
var EmbedWith = embed
