package command

// wipe does nothing: Windows shows a command line only to its own user and to administrators.
func wipe(string) {}
