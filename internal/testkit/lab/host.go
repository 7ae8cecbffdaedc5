//go:build linux

package lab

import (
	"bufio"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Host is a machine: its own network, mounts and host name.
type Host struct {
	Name string
	Dir  string     // HOME, and where commands start
	IP   netip.Addr // of eth0
	IP6  netip.Addr // global; zero without the option IPv6
	Env  []string   // the whole environment of a command

	lab    *Lab
	keeper int // the process that holds the namespaces
	net    *network
	port   string // the other end of eth0, on the network's bridge
}

// keeper sets a host up, and holds its namespaces until its input closes, which also happens
// when the test is killed. It then ends whatever still runs in them.
const keeper = `set -e
echo "$1" > /proc/sys/kernel/hostname
mount -t sysfs sysfs /sys
mount --bind "$2" /etc/hosts
mount --bind "$3" /etc/resolv.conf
[ -z "$4" ] || mount --bind /dev/null "$4"
echo 0 > /proc/sys/net/ipv4/icmp_ratelimit
echo 0 > /proc/sys/net/ipv6/conf/default/accept_dad
for f in /proc/sys/net/bridge/bridge-nf-call-*; do [ ! -e $f ] || echo 0 > $f; done
ip link set lo up
echo ready
set +e
read -r _
for p in /proc/[0-9]*; do
	id=${p#/proc/}
	if [ $id != $$ ] && [ $id != $PPID ] && [ $p/ns/net -ef /proc/$$/ns/net ]; then kill -9 $id; fi
done`

func (l *Lab) newHost(name string) *Host {
	l.t.Helper()
	dir, err := os.MkdirTemp(l.dir, name+"-")
	l.check(err)
	h := &Host{Name: name, Dir: dir, lab: l, Env: []string{
		"HOME=" + dir, "TMPDIR=" + dir, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		"TERM=xterm-256color", "LANG=C.UTF-8", "SSL_CERT_FILE=" + l.path("ca.pem"),
	}}
	hosts := h.file("hosts", "127.0.0.1 localhost\n::1 localhost\n127.0.1.1 "+name+"\n")

	cmd := exec.Command("sh", "-c", keeper, "lab", name, hosts, l.path("resolv.conf"), torProgram())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS}
	hold, err := cmd.StdinPipe()
	l.check(err)
	output, err := cmd.StdoutPipe()
	l.check(err)
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		l.lacks("network namespaces: " + err.Error())
	}
	l.cleanup(func() {
		hold.Close()
		_ = cmd.Wait()
	})
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "ready\n" {
		l.t.Fatalf("lab: making %s: %s", name, line)
	}
	h.keeper = cmd.Process.Pid
	return h
}

// Command prepares a program to run in the host, with Env as its environment. The process that
// starts is the program itself, so signals and terminals reach it. It has no tor on its PATH
// before InstallTor, and is killed with the host.
func (h *Host) Command(program string, args ...string) *exec.Cmd {
	// Entering a mount namespace loses the working directory.
	const enter = `exec nsenter --target "$0" --net --mount --uts --wdns="$PWD" -- "$@"`
	cmd := exec.Command("/bin/sh", append([]string{"-c", enter, strconv.Itoa(h.keeper), program}, args...)...)
	cmd.Dir, cmd.Env = h.Dir, append([]string(nil), h.Env...)
	return cmd
}

// Run returns the output of a program that must succeed.
func (h *Host) Run(program string, args ...string) string {
	h.lab.t.Helper()
	return h.feed("", program, args...)
}

func (h *Host) feed(input, program string, args ...string) string {
	h.lab.t.Helper()
	var complaint strings.Builder
	cmd := h.Command(program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaint
	output, err := cmd.Output()
	if err != nil {
		h.lab.t.Fatalf("lab: %s: %s %s: %v\n%s\n%s%s", h.Name, program, strings.Join(args, " "), err, input, output, &complaint)
	}
	return string(output)
}

// ip runs commands of ip(8), one a line.
func (h *Host) ip(format string, args ...any) {
	h.lab.t.Helper()
	h.feed(fmt.Sprintf(format, args...)+"\n", "ip", "-batch", "-")
}

func (h *Host) nft(format string, args ...any) {
	h.lab.t.Helper()
	h.feed(fmt.Sprintf(format, args...)+"\n", "nft", "-f", "-")
}

func (h *Host) enable(sysctl string) {
	h.lab.t.Helper()
	h.Do(func() error { return os.WriteFile("/proc/sys/net/"+sysctl, []byte("1"), 0) })
}

// file writes one of the lab's own files, outside the host's home, and returns its path.
func (h *Host) file(name, text string) string {
	h.lab.t.Helper()
	path := h.Dir + "." + name
	h.lab.write(path, text)
	return path
}

// daemon keeps a program running as long as the host. A failed test shows the end of its output.
func (h *Host) daemon(program string, args ...string) {
	h.lab.t.Helper()
	log, err := os.CreateTemp(h.lab.dir, filepath.Base(h.Dir)+"."+program+".log")
	h.lab.check(err)
	defer log.Close()
	cmd := h.Command(program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	h.lab.check(cmd.Start())
	h.lab.cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if text, _ := os.ReadFile(log.Name()); h.lab.t.Failed() && len(text) > 0 && program != "tor" {
			h.lab.owner.Logf("%s on %s:\n%s", program, h.Name, text[max(0, len(text)-1000):])
		}
	})
}

// Listens reports whether a program in the host listens at a TCP or UDP port.
func (h *Host) Listens(port int) bool {
	h.lab.t.Helper()
	return h.Run("ss", "-Hltun", "sport", "=", strconv.Itoa(port)) != ""
}

func (h *Host) awaitPort(port int) {
	h.lab.t.Helper()
	h.lab.await(fmt.Sprintf("%s listen at port %d", h.Name, port), func() bool { return h.Listens(port) })
}
