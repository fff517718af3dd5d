package io.millrace.cli.live;

import io.millrace.testkit.live.Namespace;
import java.net.InetAddress;
import java.util.List;
import java.util.regex.Pattern;

/** Has a host's own kernel note who sends it a SYN, an echo request or a UDP datagram. */
final class SourceRecorder {
    private static final String RULES = """
            table inet witness {
                set v4 { type ipv4_addr; flags dynamic; }
                set v6 { type ipv6_addr; flags dynamic; }
                chain note {
                    add @v4 { ip saddr }
                    add @v6 { ip6 saddr }
                }
                chain input {
                    type filter hook input priority 0;
                    tcp flags & (syn | ack) == syn jump note
                    icmp type echo-request jump note
                    icmpv6 type echo-request jump note
                    meta l4proto udp jump note
                }
            }
            """;
    private static final Pattern ELEMENTS = Pattern.compile("elements = \\{([^}]*)}");

    private final Namespace host;

    SourceRecorder(Namespace host) {
        this.host = host;
        host.run("nft", RULES);
    }

    List<InetAddress> callersDuring(Runnable action) {
        host.run("nft", "flush set inet witness v4; flush set inet witness v6");
        action.run();
        return ELEMENTS.matcher(host.run("nft list table inet witness"))
                .results()
                .flatMap(set -> Pattern.compile(",").splitAsStream(set.group(1)))
                .map(address -> Addresses.of(address.strip()))
                .toList();
    }
}
