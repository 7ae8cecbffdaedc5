//go:build linux

package lab

import (
	"net"
	"net/netip"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

// names is the name server in every host's resolv.conf. A look-up is thus a packet that a test can see.
type names struct {
	mu        sync.Mutex
	addresses map[string][]netip.Addr
}

// Name makes a name resolve to the addresses that a host has now.
func (l *Lab) Name(name string, h *Host) {
	l.names.mu.Lock()
	defer l.names.mu.Unlock()
	l.names.addresses[strings.ToLower(name)+"."] = []netip.Addr{h.IP, h.IP6}
}

func (n *names) serve(h *Host) {
	h.lab.t.Helper()
	n.addresses = map[string][]netip.Addr{}
	var conn *net.UDPConn
	h.Do(func() (err error) {
		conn, err = net.ListenUDP("udp4", &net.UDPAddr{Port: 53})
		return err
	})
	h.lab.cleanup(func() { conn.Close() })
	go func() {
		packet := make([]byte, 1500)
		for {
			size, from, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			var query dnsmessage.Message
			if query.Unpack(packet[:size]) != nil || len(query.Questions) != 1 {
				continue
			}
			if answer, err := n.answer(query).Pack(); err == nil {
				_, _ = conn.WriteTo(answer, from)
			}
		}
	}()
}

func (n *names) answer(query dnsmessage.Message) *dnsmessage.Message {
	question := query.Questions[0]
	n.mu.Lock()
	addresses, known := n.addresses[strings.ToLower(question.Name.String())]
	n.mu.Unlock()
	reply := &dnsmessage.Message{
		Header:    dnsmessage.Header{ID: query.ID, Response: true, Authoritative: true, RecursionAvailable: true},
		Questions: query.Questions,
	}
	if !known {
		reply.RCode = dnsmessage.RCodeNameError
	}
	header := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 1}
	for _, ip := range addresses {
		switch {
		case question.Type == dnsmessage.TypeA && ip.Is4():
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: ip.As4()}})
		case question.Type == dnsmessage.TypeAAAA && ip.Is6():
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AAAAResource{AAAA: ip.As16()}})
		}
	}
	return reply
}
