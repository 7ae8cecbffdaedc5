//go:build linux

package lab

import (
	"fmt"
	"strconv"
)

const (
	httpProxyPort  = 3128
	socksProxyPort = 1080
)

// HTTPProxy starts tinyproxy, and returns its URL. It connects to the given ports, or to any.
func (h *Host) HTTPProxy(ports ...int) string {
	h.lab.t.Helper()
	h.lab.need("tinyproxy")
	config := fmt.Sprintf("Port %d\nTimeout 600\nLogLevel Connect\n", httpProxyPort)
	for _, port := range ports {
		config += fmt.Sprintf("ConnectPort %d\n", port)
	}
	h.daemon("tinyproxy", "-d", "-c", h.file("tinyproxy.conf", config))
	h.awaitPort(httpProxyPort)
	return "http://" + h.At(httpProxyPort)
}

// SOCKSProxy starts microsocks, and returns its URL.
func (h *Host) SOCKSProxy() string {
	h.lab.t.Helper()
	h.lab.need("microsocks")
	h.daemon("microsocks", "-p", strconv.Itoa(socksProxyPort))
	h.awaitPort(socksProxyPort)
	return "socks5://" + h.At(socksProxyPort)
}

// Only WebSocket upgrades are added to nginx's defaults, so a body may have 1 MiB and a
// connection may be silent for 60 s.
const nginxConfig = `daemon off;
master_process off;
pid %[1]s/pid;
events {}
http {
	access_log off;
	client_body_temp_path %[1]s/body;
	proxy_temp_path %[1]s/proxy;
	fastcgi_temp_path %[1]s/fastcgi;
	uwsgi_temp_path %[1]s/uwsgi;
	scgi_temp_path %[1]s/scgi;
	server {
		listen 443 ssl;
		ssl_protocols TLSv1.2 TLSv1.3;
		ssl_certificate %[2]s;
		ssl_certificate_key %[3]s;
		location / {
			proxy_pass %[4]s;
			proxy_http_version 1.1;
			proxy_set_header Host $host;
			proxy_set_header Upgrade $http_upgrade;
			proxy_set_header Connection $http_connection;
			proxy_set_header X-Forwarded-For $remote_addr;
		}
	}
}
`

// Nginx serves https://name with a trusted certificate, and passes requests to upstream, a URL.
func (h *Host) Nginx(name, upstream string) {
	h.lab.t.Helper()
	h.lab.need("nginx")
	certFile, keyFile := h.Certificate(name)
	config := h.file("nginx.conf", fmt.Sprintf(nginxConfig, h.Dir, certFile, keyFile, upstream))
	h.daemon("nginx", "-e", "stderr", "-c", config)
	h.awaitPort(443)
}
