package io.millrace.policy;

import io.millrace.engine.Address;
import io.millrace.engine.Decision;
import io.millrace.engine.Headers;
import io.millrace.engine.Layer;
import io.millrace.engine.Prefix;
import io.millrace.engine.Traits;
import io.millrace.parser.DropReason;
import io.millrace.policy.internal.PrefixTable;
import io.millrace.policy.internal.Routing;
import io.millrace.policy.internal.Translation;
import io.millrace.vm.internal.Martians;
import io.millrace.vm.internal.TranslationPrefix;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Stateless translation (RFC 7915) for IPv4 hosts on the port, toward an IPv6 uplink. Each host has an IPv6 address of
 * its own, and the IPv4 addresses that it talks to appear under a prefix. Either side may begin, and each direction
 * spends a hop. Outbound IPv4 from any other host is refused; native IPv6, and frames that are not IP, pass.
 *
 * <pre>{@code
 * Nat46.builder("2001:db8:64::/96").map("10.0.0.5", "2001:db8:46::5").build()
 * }</pre>
 *
 * <p>Outbound packets need 28 bytes of headroom, and ICMP errors 52. Immutable.
 */
public final class Nat46 implements Layer {
    private final Traits traits;
    private final Translation translation;
    private final TranslationPrefix prefix;
    /** From each address of a host to its other. */
    private final PrefixTable<Address> hosts;

    private Nat46(Builder builder) {
        translation = builder.translation.withMap(builder.hosts.entrySet().stream()
                .filter(host -> host.getValue().version() == 6)
                .collect(Collectors.toMap(
                        host -> host.getKey().address().toString(),
                        host -> host.getValue().toString())));
        prefix = translation.embedding.prefix;
        hosts = new PrefixTable<>(builder.hosts);
        traits = Traits.UNKNOWN
                .owning(builder.hosts.keySet().stream()
                        .filter(host -> host.address().version() == 6)
                        .toList())
                .withoutPorts();
    }

    /**
     * Begins with a /32, /40, /48, /56, /64 or /96; {@code 64:ff9b::/96} reaches only global addresses.
     *
     * @throws IllegalArgumentException for any other prefix
     */
    public static Builder builder(String prefix) {
        return new Builder(new Translation(prefix, 6));
    }

    @Override
    public Traits traits() {
        return traits;
    }

    @Override
    public void decide(Decision decision) {
        decision.declare(traits);
        if (decision.ipVersion() != (decision.isOutbound() ? 4 : 6)) {
            return;
        }
        if (!Translation.isError(decision)) {
            translate(decision, decision.srcHigh(), decision.srcLow());
            return;
        }
        // An error may come from any router, so it takes the addresses of a reply to the packet that it quotes.
        Headers quote = decision.quote();
        if (quote != null && quote.srcHigh() == decision.dstHigh() && quote.srcLow() == decision.dstLow()) {
            translate(decision, quote.dstHigh(), quote.dstLow());
        } else {
            decision.drop(DropReason.BAD_ICMP_ERROR);
        }
    }

    private void translate(Decision decision, long senderHigh, long senderLow) {
        if (decision.isOutbound()) {
            send(decision, hosts.find(4, 0, senderLow), decision.dstLow());
        } else {
            receive(decision, hosts.find(6, decision.dstHigh(), decision.dstLow()), senderHigh, senderLow);
        }
    }

    private void send(Decision decision, @Nullable Address host, long remote) {
        if (isMartian(decision)) {
            decision.drop(DropReason.MARTIAN);
        } else if (host != null && translation.embedding.mayShow(remote)) {
            translation.apply(decision, host.high(), host.low(), prefix.embedHigh(remote), prefix.embedLow(remote));
        } else {
            translation.refuse(decision);
        }
    }

    private void receive(Decision decision, @Nullable Address host, long senderHigh, long senderLow) {
        boolean embedded = prefix.contains(senderHigh, senderLow);
        if (host == null && !embedded) {
            return;
        }
        long remote = prefix.extract(senderHigh, senderLow);
        if (isMartian(decision) || (embedded && Martians.isSource(4, 0, remote))) {
            decision.drop(DropReason.MARTIAN);
        } else if (host == null || !embedded) {
            translation.refuse(decision);
        } else if (translation.embedding.mayShow(remote)) {
            translation.apply(decision, 0, remote, 0, host.low());
        } else {
            decision.drop(DropReason.UNTRANSLATABLE); // an answer would use the same forbidden address
        }
    }

    /** An error's own source does not count, since the translation replaces one that it cannot show. */
    private static boolean isMartian(Decision decision) {

        return Translation.isError(decision)
                ? Martians.isDestination(decision.ipVersion(), decision.dstHigh(), decision.dstLow())
                : Routing.isMartian(decision);
    }

    /** For one thread. Each method throws {@link IllegalArgumentException} for a bad value, and then changes nothing. */
    public static final class Builder {
        private final Map<Prefix, Address> hosts = new HashMap<>();
        private Translation translation;

        private Builder(Translation translation) {
            this.translation = translation;
        }

        /** Gives an IPv4 host on the port its IPv6 address. No address may be used twice. */
        public Builder map(String ipv4, String ipv6) {
            Address inside = Address.of(ipv4);
            Address outside = Address.of(ipv6);
            if (inside.version() != 4 || outside.version() != 6) {
                throw new IllegalArgumentException(
                        "a map goes from an IPv4 address to an IPv6 one, not from %s to %s".formatted(inside, outside));
            }
            Prefix insideKey = unused(inside);
            hosts.put(unused(outside), inside);
            hosts.put(insideKey, outside);
            return this;
        }

        /** The IPv6 side's MTU. An IPv4 packet with DF that would pass it is reported to its sender. By default none is. */
        public Builder mtu(int bytes) {
            translation = translation.withMtu(bytes);
            return this;
        }

        /** Sends errors from the address of their family. Without one, an expiring packet is not answered. */
        public Builder address(String... addresses) {
            translation = translation.withAddresses(addresses);
            return this;
        }

        public Nat46 build() {
            return new Nat46(this);
        }

        private Prefix unused(Address address) {
            Prefix key = Prefix.of(address.toString());
            if (hosts.containsKey(key)) {
                throw new IllegalArgumentException(
                        "%s is paired with %s already; a map is one to one".formatted(address, hosts.get(key)));
            }
            return key;
        }
    }
}
