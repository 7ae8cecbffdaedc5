// Package lab builds a closed internet for tests out of Linux network namespaces: servers,
// homes behind NAT, routers that map ports, names, proxies and a private Tor network.
//
//	l := lab.New(t)
//	home := l.Home("anns", lab.UPnP)
//	ann, server := home.Computer("ann"), l.Server("relay")
//	ann.InstallTor()
//	out, err := ann.Command(binary, "reach", "public").Output()
//
// No link leads out of a lab, and the namespaces have no names, so labs run side by side.
// Without root or a program a test skips and says so, unless GODWIT_NEED_PROGRAMS is set.
// Files that use the package need the build constraint linux.
package lab
