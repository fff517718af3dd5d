# Every kind of layer, for the packet and state targets. The timeouts are short, so that time can pass for ever.
uplink: wan
timeouts: {udp: 12s, icmp: 6s, tcp_opening: 12s, tcp_established: 20s, tcp_closing: 6s}
ports:
  office:
    tcp: strict
    reset_on_end: true
    layers:
      - acl:
          in: [{allow: {proto: tcp, dst_port: 8080}}, {punt: {proto: sctp}}, {reject: {}}]
          out: [{reject: {dst_port: 23-25}}, {deny: {vlan: 13}}]
      - balancer: {proto: tcp, vip: "203.0.113.2:80", backends: ["10.0.0.7:8080", "10.0.0.8:8080"]}
      - snat: {match: {src: 10.0.0.0/8}, pool: 203.0.113.1}
      - snat: {match: {src: "fd00::/64"}, pool: "2001:db8:1::1"}
      - route:
          mac: 02:00:00:00:00:01
          gateway_mac: 02:00:00:00:00:fe
          port_mac: 02:00:00:00:00:02
          address: [10.0.0.1, "fd00::1"]
  vxlan:
    owns: {vni: 100}
    layers:
      - snat: {match: {proto: tcp}, pool: 203.0.113.3}
      - tunnel:
          type: vxlan
          vni: 100
          local: 192.0.2.1
          mac: &own 02:00:00:00:01:01
          gateway_mac: &gateway 02:00:00:00:01:fe
          peers: {0.0.0.0/0: 192.0.2.2, 224.0.0.0/4: [192.0.2.2, 192.0.2.3], "::/0": 192.0.2.2}
          flood: [192.0.2.2, 192.0.2.3]
          mtu: 700
          clamp_mss: true
  geneve:
    owns: {vni: 200}
    layers:
      - tunnel:
          type: geneve
          vni: 200
          local: "2001:db8::1"
          mac: *own
          gateway_mac: *gateway
          peers: {0.0.0.0/0: "2001:db8::2", "::/0": "2001:db8::2"}
          options: [{class: 0xffff, type: 1, data: "0000002a"}]
  nat64:
    owns: {dst: 203.0.113.64}
    layers:
      - nat64: {prefix: "2001:db8:64::/96", pool: 203.0.113.64, mtu: 1280, address: ["fd00::1", 203.0.113.64]}
  nat46:
    owns: {dst: "2001:db8:46::5"}
    layers:
      - nat46: {prefix: "2001:db8:64::/96", map: {10.0.0.5: "2001:db8:46::5"}, mtu: 1500}
  shaped:
    owns: {vlan: 100}
    max_connections: 3
    layers:
      - mirror: {match: {proto: tcp}, to: geneve}
      - meter: {direction: in, per: source, rate: 80kbit, burst: 200, excess_burst: 200, yellow: {dscp: 12}}
      - shaper: {direction: out, per: connection, rate: 80kbit, burst: 200, queue: 1kB, ecn: {min: 0}}
      - microcode:
          out: |
            set ip.dscp 46
            push_vlan 100
          in: pop_vlan
  bare:
    owns: {dst: 10.6.0.0/16}
    link: ip
