package io.millrace.cli.ops;

import io.millrace.cli.UsageException;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The fields of a packet that a tuple leaves open. */
final class TupleOptions {
    @Option(
            names = "--flags",
            paramLabel = "LETTERS",
            description = "A tuple's TCP flags, such as S or FA (default: what its connection awaits).")
    private @Nullable String tcpFlags;

    @Option(names = "--seq", paramLabel = "N", description = "Its TCP sequence number (default: the next).")
    private @Nullable String seq;

    @Option(names = "--ack", paramLabel = "N", description = "Its TCP acknowledgement number (default: the next).")
    private @Nullable String ack;

    @Option(names = "--payload", paramLabel = "BYTES", description = "Its payload's size (default: 0).")
    private @Nullable String payload;

    @Option(names = "--ttl", paramLabel = "N", description = "Its TTL or hop limit (default: 64).")
    private @Nullable String ttl;

    @Option(names = "--vlan", paramLabel = "ID", description = "Its VLAN tag.")
    private @Nullable String vlan;

    @Option(names = "--src-mac", paramLabel = "MAC", description = "Its source MAC.")
    private @Nullable String sourceMac;

    @Option(names = "--dst-mac", paramLabel = "MAC", description = "Its destination MAC.")
    private @Nullable String destinationMac;

    /** The flags that were given, with their values. */
    Map<String, String> flags() {
        Map<String, String> given = new LinkedHashMap<>();
        given.compute("--flags", (flag, none) -> tcpFlags);
        given.compute("--seq", (flag, none) -> seq);
        given.compute("--ack", (flag, none) -> ack);
        given.compute("--payload", (flag, none) -> payload);
        given.compute("--ttl", (flag, none) -> ttl);
        given.compute("--vlan", (flag, none) -> vlan);
        given.compute("--src-mac", (flag, none) -> sourceMac);
        given.compute("--dst-mac", (flag, none) -> destinationMac);
        return given;
    }

    void requireNone() {
        if (!flags().isEmpty()) {
            throw new UsageException(
                    String.join(", ", flags().keySet()) + ": only for a tuple, as a packet has its own");
        }
    }
}
