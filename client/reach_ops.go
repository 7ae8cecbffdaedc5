package client

import (
	"context"
)

var (
	setReachOp  = defineDo("reach.set", (*owner).setReach)
	waitReachOp = define("reach.wait", (*owner).waitReach)
)

func (o *owner) setReach(_ context.Context, reach Reach) error {
	return o.ShareOnLAN(reach != ThisComputer)
}

func (o *owner) waitReach(context.Context, none) (Reachability, error) {
	home := o.relayOf(o.Standing().Home)
	return Reachability{Embedded: home.Embedded, Chosen: home.Reach, Reach: home.Reach}, nil
}

func linkReach(string) Reach { return "" }

func torInstalled() error { return nil }
