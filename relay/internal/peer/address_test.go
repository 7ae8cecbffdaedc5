package peer

import (
	"slices"
	"testing"
)

func TestWhichAddressesAreDialledAndPassedOn(t *testing.T) {
	key := randomKey(t)
	r := Relay{Tunnel: true, Endpoints: []string{
		"https://11.0.0.1/meshline/v1", "wss://11.0.0.1/meshline/v1", "https://192.168.1.2:4200/meshline/v1",
		key.Endpoint("11.0.0.1", 4201), key.Endpoint("192.168.1.2", 4200),
	}}
	places := func(c contact) (list []string) {
		for _, a := range c.addrs {
			list = append(list, a.host+":"+a.port)
		}
		return list
	}
	c, err := contactOf(r)
	if must(t, err); !slices.Equal(places(c), []string{"11.0.0.1:4201", "192.168.1.2:4200", "11.0.0.1:443"}) {
		t.Errorf("dialled: %v", places(c))
	}
	if !slices.Equal(places(c.public()), []string{"11.0.0.1:4201"}) {
		t.Errorf("passed on: %v", places(c.public()))
	}
	r.Unlisted, r.Tunnel = true, false
	if c, _ = contactOf(r); len(c.addrs) != 2 || len(c.public().addrs) > 0 {
		t.Errorf("of an unlisted relay without tunnels, dialled: %v, passed on: %v", places(c), places(c.public()))
	}
}
