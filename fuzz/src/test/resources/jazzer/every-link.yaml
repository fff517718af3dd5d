# Every kind of link, for the link target. The timeouts are short, so that time can pass for ever.
uplink: wan
timeouts: {udp: 12s, icmp: 6s, tcp_opening: 12s, tcp_established: 20s, tcp_closing: 6s}
ports:
  routed:
    layers:
      - snat: {match: {src: 10.0.0.0/24}, pool: 203.0.113.1}
      - snat: {match: {src: "fd00::/64"}, pool: "2001:db8:1::1"}
      - route: {mac: &own "02:00:00:00:00:01", gateway_mac: &router "02:00:00:00:00:fe", address: [10.0.0.1, "fd00::1"]}
  bare:
    owns: {dst: 10.6.0.0/16}
    link: ip
    layers:
      - route: {mac: *own, gateway_mac: *router, address: [10.0.0.1, "fd00::1"]}
  bridged:
    owns: {vlan: 100}
  tunnelled:
    owns: {vni: 100}
    layers:
      - tunnel:
          type: vxlan
          vni: 100
          local: 192.0.2.1
          mac: *own
          gateway_mac: *router
          peers: {0.0.0.0/0: 192.0.2.2, "::/0": 192.0.2.2}
          flood: [192.0.2.2]
          mtu: 1280
