package io.millrace.fuzz.headers;

import io.millrace.fuzz.campaign.Dice;
import io.millrace.parser.TunnelType;
import java.util.List;
import java.util.function.Consumer;

/** A combination of headers: one group, and the combination inside it if it is a tunnel. */
record Stack(Framing framing, Network network, Top top, Stack inner) {
    private static final Top[] TOPS = Top.values();

    enum Framing {
        UNTAGGED,
        /** One to four tags. */
        TAGGED,
        BARE
    }

    enum Network {
        IPV4,
        IPV6,
        IPV4_OPTIONS,
        IPV6_EXTENSIONS;

        boolean isIpv6() {
            return this == IPV6 || this == IPV6_EXTENSIONS;
        }
    }

    /** What follows the IP header. */
    enum Top {
        UDP(17),
        TCP(6),
        SCTP(132),
        ECHO(1),
        ICMP_ERROR(1),
        ROCE(17),
        ESP(50),
        FIRST_FRAGMENT(17),
        LATER_FRAGMENT(17),
        /** In place of the IP header. */
        ARP(-1),
        VXLAN(17, TunnelType.VXLAN, true, 4789),
        GPE_ETHERNET(17, TunnelType.VXLAN_GPE, true, 4790),
        GPE_IP(17, TunnelType.VXLAN_GPE, false, 4790),
        GENEVE_ETHERNET(17, TunnelType.GENEVE, true, 6081),
        GENEVE_IP(17, TunnelType.GENEVE, false, 6081),
        GTPU(17, TunnelType.GTPU, false, 2152),
        NVGRE(47, TunnelType.NVGRE, true, 0),
        GRE_ETHERNET(47, TunnelType.GRE, true, 0),
        GRE_IP(47, TunnelType.GRE, false, 0),
        IPIP(4, TunnelType.IPIP, false, 0);

        final int protocol;
        final TunnelType tunnel;
        final boolean carriesEthernet;
        final int udpPort;

        Top(int protocol) {
            this(protocol, TunnelType.NONE, false, 0);
        }

        Top(int protocol, TunnelType tunnel, boolean carriesEthernet, int udpPort) {
            this.protocol = protocol;
            this.tunnel = tunnel;
            this.carriesEthernet = carriesEthernet;
            this.udpPort = udpPort;
        }
    }

    /** Visits every combination of exactly this many groups. */
    static void forEach(int groups, Consumer<Stack> visitor) {
        forEach(groups, List.of(Framing.values()), visitor);
    }

    /** Up to four groups, which is one more than is parsed. */
    static Stack any(Dice dice, boolean ethernet) {
        return any(dice, ethernet, dice.pick(1, 1, 1, 2, 2, 3, 3, 4));
    }

    @Override
    public String toString() {
        return framing + " " + network + " " + top + (inner == null ? "" : " / " + inner);
    }

    private static void forEach(int groups, List<Framing> framings, Consumer<Stack> visitor) {
        for (Framing framing : framings) {
            for (Network network : Network.values()) {
                for (Top top : TOPS) {
                    if (groups > 1 && top.tunnel != TunnelType.NONE) {
                        forEach(
                                groups - 1,
                                top.carriesEthernet ? List.of(Framing.UNTAGGED, Framing.TAGGED) : List.of(Framing.BARE),
                                inner -> visitor.accept(new Stack(framing, network, top, inner)));
                    } else if (groups == 1 && top.tunnel == TunnelType.NONE && isDistinct(framing, network, top)) {
                        visitor.accept(new Stack(framing, network, top, null));
                    }
                }
            }
        }
    }

    private static boolean isDistinct(Framing framing, Network network, Top top) {
        return top != Top.ARP || (framing != Framing.BARE && network == Network.IPV4);
    }

    @SuppressWarnings("EnumOrdinal") // the transports come first, then ARP, then the tunnels
    private static Stack any(Dice dice, boolean ethernet, int groups) {
        Framing framing = !ethernet ? Framing.BARE : dice.oneIn(4) ? Framing.TAGGED : Framing.UNTAGGED;
        Network network = Network.values()[dice.nextInt(dice.oneIn(2) ? 4 : 2)];
        if (groups == 1) {
            return new Stack(framing, network, TOPS[dice.nextInt(Top.ARP.ordinal() + (ethernet ? 1 : 0))], null);
        }
        Top tunnel = TOPS[Top.VXLAN.ordinal() + dice.nextInt(TOPS.length - Top.VXLAN.ordinal())];
        return new Stack(framing, network, tunnel, any(dice, tunnel.carriesEthernet, groups - 1));
    }
}
