package portmap

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/huin/goupnp/soap"
)

const (
	// description is what the router shows to everyone on the LAN.
	description = "TCP"
	// onlyPermanentLeases is the UPnP error of a router that cannot time a lease.
	onlyPermanentLeases = 725
)

// upnpRouter speaks to one WANIPConnection or WANPPPConnection service.
type upnpRouter struct {
	soap    *soap.SOAPClient
	service string
	local   netip.Addr

	// asked is the outside port last asked for, and renewAt is when to ask for it again.
	asked   uint16
	renewAt time.Time
}

// portArgs names a mapping. Routers need the arguments of an action in the specified order.
type portArgs struct{ NewRemoteHost, NewExternalPort, NewProtocol string }

type addArgs struct {
	NewRemoteHost, NewExternalPort, NewProtocol             string
	NewInternalPort, NewInternalClient                      string
	NewEnabled, NewPortMappingDescription, NewLeaseDuration string
}

func (r *upnpRouter) outside(ctx context.Context) (netip.Addr, error) {
	var answer struct{ NewExternalIPAddress string }
	err := r.soap.PerformActionCtx(ctx, r.service, "GetExternalIPAddress", nil, &answer)
	if err != nil && faultCode(err) == 0 {
		return netip.Addr{}, ErrNoRouter
	}
	ip, err := netip.ParseAddr(strings.TrimSpace(answer.NewExternalIPAddress))
	if err != nil {
		return netip.Addr{}, errNoOutside
	}
	return ip, nil
}

func (r *upnpRouter) add(ctx context.Context, want mapping) (mapping, error) {
	failure := fmt.Errorf("%w: other computers have the ports that were tried", ErrRefused)
	for _, port := range candidates(want) {
		want.outside = port
		// Some routers would hand over another computer's port, and some reload their firewall at
		// every request for one. So look first.
		use, err := r.lookUp(ctx, want.inside, port)
		switch {
		case err != nil:
			return mapping{}, ErrNoRouter
		case use == taken:
			continue
		case use == ours && port == r.asked && time.Now().Before(r.renewAt):
			return want, nil
		}
		err = r.request(ctx, want)
		if err == nil {
			return want, nil
		}
		if faultCode(err) == 0 {
			return mapping{}, ErrNoRouter
		}
		failure = fmt.Errorf("%w (UPnP error %d)", ErrRefused, faultCode(err))
		if use == ours { // some routers refuse to renew; the next check maps it again once it has lapsed
			return want, nil
		}
	}
	return mapping{}, failure
}

func (r *upnpRouter) request(ctx context.Context, m mapping) error {
	r.asked, r.renewAt = m.outside, time.Time{}
	args := addArgs{
		NewExternalPort:           decimal(m.outside),
		NewProtocol:               "TCP",
		NewInternalPort:           decimal(m.inside),
		NewInternalClient:         r.local.String(),
		NewEnabled:                "1",
		NewPortMappingDescription: description,
		NewLeaseDuration:          strconv.Itoa(int(m.lease.Seconds())),
	}
	err := r.soap.PerformActionCtx(ctx, r.service, "AddPortMapping", args, nil)
	if faultCode(err) == onlyPermanentLeases {
		args.NewLeaseDuration = "0"
		err = r.soap.PerformActionCtx(ctx, r.service, "AddPortMapping", args, nil)
	}
	if err == nil {
		r.renewAt = time.Now().Add(m.lease / 2)
	}
	return err
}

func (r *upnpRouter) remove(ctx context.Context, inside uint16) {
	if r.asked == 0 {
		return
	}
	if use, err := r.lookUp(ctx, inside, r.asked); err == nil && use != taken {
		_ = r.soap.PerformActionCtx(ctx, r.service, "DeletePortMapping", portArgs{"", decimal(r.asked), "TCP"}, nil)
	}
}

// portUse says where an outside port leads.
type portUse int

const (
	free portUse = iota // or the router does not say
	ours
	taken
)

func (r *upnpRouter) lookUp(ctx context.Context, inside, outside uint16) (portUse, error) {
	var entry struct{ NewInternalPort, NewInternalClient string }
	err := r.soap.PerformActionCtx(ctx, r.service, "GetSpecificPortMappingEntry", portArgs{"", decimal(outside), "TCP"}, &entry)
	client, port := strings.TrimSpace(entry.NewInternalClient), strings.TrimSpace(entry.NewInternalPort)
	switch {
	case err != nil && faultCode(err) == 0:
		return free, err
	case client == "":
		return free, nil
	case client == r.local.String() && port == decimal(inside):
		return ours, nil
	}
	return taken, nil
}

// candidates lists the outside ports to try. After the one wanted, they follow from the inside port
// alone, so that the next run comes to the same one.
func candidates(want mapping) []uint16 {
	const lowest, count, stride = 1024, 1<<16 - 1024, 1009
	ports := []uint16{want.outside}
	for i := range 8 {
		port := want.inside
		if i > 0 {
			port = uint16(lowest + (int(want.inside)+i*stride)%count)
		}
		if !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports
}

// faultCode returns the UPnP error with which a router answered, or 0 if err is no such answer.
func faultCode(err error) int {
	if fault, ok := errors.AsType[*soap.SOAPFaultError](err); ok {
		return fault.Detail.UPnPError.Errorcode
	}
	return 0
}

func decimal(port uint16) string { return strconv.Itoa(int(port)) }
