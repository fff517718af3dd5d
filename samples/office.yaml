# A gateway for the office of office.pcap: a stateful firewall and source NAT.
#
#   ./millrace replay --policy samples/office.yaml --inside 10.0.0.0/24 --inside fd00::/64 samples/office.pcap
uplink: wan
ports:
  lan:
    layers:
      - acl:
          in:                          # replies need no rule
            - allow: {proto: icmpv6, icmp_type: [133, 134, 135, 136]}    # neighbour discovery
            - allow: {proto: udp, src: 198.51.100.40, dst_port: 4789}    # the far end of a VXLAN
            - deny: {}
          out:
            - reject: {proto: tcp, dst_port: [23, 25]}
      - snat:                          # the tunnel and IPv6 keep their addresses
          match: {src: 10.0.0.0/24, dst: [198.51.100.10, 198.51.100.20, 198.51.100.30, 198.51.100.53]}
          pool: 203.0.113.1
