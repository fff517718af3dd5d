"""The two ends of the conversations that `record` captures: `serve` in one namespace, `visit` in the other."""
import http.client
import http.server
import socket
import struct
import sys
import threading
import time

WEB, FILES, API, IN_TUNNEL = "198.51.100.10", "198.51.100.20", "198.51.100.30", "192.168.42.10"
WEB6, FILES6 = "2001:db8:7::10", "2001:db8:7::20"
ECHO, ECHO6 = "198.51.100.53", "2001:db8:7::53"
ECHO_PORT, CLOSED_PORT = 7, 8080


class Pages(http.server.BaseHTTPRequestHandler):
    """GET /N answers with N bytes."""
    protocol_version = "HTTP/1.1"

    def version_string(self):
        return "sample"

    def do_GET(self):
        size = int(self.path[1:])
        self.send_response(200)
        self.send_header("Content-Length", str(size))
        self.end_headers()
        self.wfile.write((b"millrace " * size)[:size])


class WebServer(http.server.ThreadingHTTPServer):
    address_family = socket.AF_INET6  # takes IPv4 too

    def server_bind(self):
        self.socket.bind(self.server_address)  # the inherited one looks up a name


def udp_socket(host):
    return socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)


def echo(listener):
    while True:
        listener.sendto(*listener.recvfrom(65535))


def serve():
    for host in ECHO, ECHO6:
        listener = udp_socket(host)
        listener.bind((host, ECHO_PORT))
        threading.Thread(target=echo, args=[listener], daemon=True).start()
    web = WebServer(("::", 80), Pages)
    print("ready", flush=True)
    web.serve_forever()


def fetch(host, *sizes):
    connection = http.client.HTTPConnection(host, 80, timeout=5)
    for size in sizes:
        connection.request("GET", f"/{size}")
        assert len(connection.getresponse().read()) == size
        time.sleep(0.02)
    return connection


def exchange(host, port, *sizes):
    with udp_socket(host) as client:
        client.settimeout(5)
        client.connect((host, port))
        for size in sizes:
            client.send(bytes(size))
            assert len(client.recv(65535)) == size


def refused(attempt):
    try:
        attempt()
    except ConnectionRefusedError:
        return
    sys.exit("a closed port answered")


def visit():
    exchange(ECHO, ECHO_PORT, 40, 60, 120)
    fetch(WEB, 2400, 600, 9000, 300).close()
    fetch(FILES, 64000).close()
    exchange(ECHO6, ECHO_PORT, 40, 200)
    fetch(WEB6, 1800, 5200).close()
    fetch(FILES6, 30000).close()
    for size in range(100, 900, 100):
        fetch(API, size, 50, 50).close()

    refused(lambda: socket.create_connection((API, CLOSED_PORT), timeout=5))
    refused(lambda: exchange(ECHO, CLOSED_PORT, 32))  # draws an ICMP error
    aborted = fetch(WEB, 700)
    aborted.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # close with a reset
    aborted.close()

    exchange(ECHO, ECHO_PORT, 3500)  # three fragments each way
    exchange(ECHO6, ECHO_PORT, 2000)
    fetch(IN_TUNNEL, 500, 12000).close()


{"serve": serve, "visit": visit}[sys.argv[1]]()
