"""The far end of direct server return, for a kernel that has no such tunnels.

usage: unwrap.py ipip|gre|gue

It takes wrapped packets of both families from raw or UDP sockets, and gives what they carry to the host on tun0.
"""
import fcntl
import os
import select
import socket
import struct
import sys

TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x0001, 0x1000
GUE_PORT = 6080
PROTOCOLS = {"ipip": (socket.IPPROTO_IPIP, socket.IPPROTO_IPV6), "gre": (socket.IPPROTO_GRE,)}
# By the inner packet's version.
HEADERS = {
    "ipip": {4: b"", 6: b""},
    "gre": {4: b"\0\0\x08\x00", 6: b"\0\0\x86\xdd"},
    "gue": {4: b"\0\x04\0\0", 6: b"\0\x29\0\0"},
}


def listen(kind):
    if kind == "gue":
        udp = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
        udp.bind(("::", GUE_PORT))
        return [udp]
    return [socket.socket(family, socket.SOCK_RAW, protocol)
            for family in (socket.AF_INET, socket.AF_INET6) for protocol in PROTOCOLS[kind]]


def main(kind):
    tun = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tun, TUNSETIFF, struct.pack("16sH", b"tun0", IFF_TUN | IFF_NO_PI))
    sockets = listen(kind)
    header_bytes = len(HEADERS[kind][4])
    print("listening", flush=True)
    while True:
        for ready in select.select(sockets, [], [])[0]:
            packet = ready.recv(65535)
            if ready.family == socket.AF_INET:  # only IPv4's raw sockets give the IP header
                packet = packet[4 * (packet[0] & 15):]
            header, inner = packet[:header_bytes], packet[header_bytes:]
            if header != HEADERS[kind][inner[0] >> 4]:
                sys.exit(f"a wrong {kind} header: {header.hex()}")
            os.write(tun, inner)


main(sys.argv[1])
