package io.millrace.engine.internal.nat;

import static io.millrace.engine.internal.nat.Mappings.EXHAUSTED;
import static io.millrace.engine.internal.nat.Mappings.OVER_SOURCE_LIMIT;
import static io.millrace.engine.internal.nat.Mappings.TAKEN;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Address;
import io.millrace.engine.NatPool;
import io.millrace.engine.Prefix;
import io.millrace.hash.internal.Arena;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class MappingsTest {
    private static final int OWNER = 1;
    private static final Address OUTSIDE = Address.of("203.0.113.1");
    private static final NatPool POOL = NatPool.of(List.of(Prefix.of("203.0.113.1")));

    private final Arena arena = new Arena("test NAT");
    private final NatTable table = new NatTable(arena, 64, 1, new SplittableRandom(1));
    private final Mappings mappings = new Mappings(table, 0, () -> 0, (address, proto, port) -> false, null);

    @Test
    void anAddressGoesWithItsLastPortOnceThePolicyHasChanged() {
        Address address = Address.of("203.0.113.9");
        OutsideAddress used = table.take(address, 17, 5000);
        table.retireAddresses();
        assertThat(table.peek(address)).isSameAs(used);
        table.free(used, 17, 5000);
        assertThat(table.peek(address)).isSameAs(OutsideAddress.UNUSED);
    }

    @Test
    void thereIsAnIdForEveryNewAddressHoweverManyHaveBeenUsed() {
        OutsideAddress kept = table.take(Address.ipv4(-2), 17, 5000);
        for (int i = 1; i < 40_000; i++) {
            table.free(table.take(Address.ipv4(i), 17, 5000), 17, 5000);
            if (i % 500 == 0) {
                table.retireAddresses();
            }
        }
        assertThat(table.outside(kept.id)).isSameAs(kept);
    }

    private final List<Integer> leases = new ArrayList<>();

    @AfterEach
    void theLastLeaseLeavesNothing() {
        try {
            releaseAll();
            assertThat(table.size()).isZero();
        } finally {
            arena.close();
        }
    }

    @Test
    void aPortAtEitherEndOfTheRangeIsKept() {
        NatPool pool = POOL.withPorts(5000, 6000);
        assertThat(lease(inside(1, 5000), pool)).isEqualTo("203.0.113.1:5000");
        assertThat(lease(inside(1, 6000), pool)).isEqualTo("203.0.113.1:6000");
    }

    @Test
    void portsThatCannotBeKeptAreScatteredOverTheWholeRange() {
        NatPool pool = POOL.withPorts(10_000, 13_999);
        IntStream.range(0, 60).forEach(host -> lease(inside(host, 1), pool));
        assertThat(leases.stream().map(lease -> mappings.port(lease) / 1000)).containsOnly(10, 11, 12, 13);
    }

    @Test
    void whatIsForeseenIsWhatIsThenGivenAndTakesNothing() {
        NatPool pool = NatPool.of(List.of(Prefix.of("203.0.113.0/31")))
                .withPorts(5000, 5001)
                .withPortsPerSource(2);
        int[][] endpoints = {{1, 1}, {1, 2}, {1, 3}, {1, 1}, {2, 1}, {3, 1}, {4, 1}, {2, 2}};
        List<String> given = new ArrayList<>();
        for (int[] endpoint : endpoints) {
            Tuple inside = inside(endpoint[0], endpoint[1]);
            int before = table.size();
            String foreseen = text(mappings.foresee(OWNER, inside, pool, null));
            assertThat(table.size()).isEqualTo(before);
            assertThat(lease(inside, pool)).isEqualTo(foreseen);
            given.add(foreseen);
        }
        assertThat(List.of(given.get(2), given.get(6), given.get(7)))
                .containsExactly(text(OVER_SOURCE_LIMIT), text(EXHAUSTED), text(EXHAUSTED));
    }

    @Test
    void aConnectionIsForeseenToKeepItsOwnPortWhereItsEndpointHasTwo() {
        lease(inside(1, 1), POOL.withPorts(5000, 5000));
        lease(inside(1, 1), POOL.withPorts(6000, 6000));
        Tuple previous = inside(0, 6000);
        previous.srcHigh = OUTSIDE.high();
        previous.srcLow = OUTSIDE.low();
        assertThat(text(mappings.foresee(OWNER, inside(1, 1), POOL, previous))).isEqualTo("203.0.113.1:6000");
    }

    @Test
    void aResumedMappingIsSharedByItsEndpointAndRefusedToAnother() {
        assertThat(resume(inside(1, 1), POOL, 7000)).isEqualTo("203.0.113.1:7000");
        assertThat(resume(inside(1, 1), POOL, 7000)).isEqualTo("203.0.113.1:7000");
        assertThat(lease(inside(1, 1), POOL)).isEqualTo("203.0.113.1:7000");
        assertThat(resume(inside(2, 1), POOL, 7000)).isEqualTo(text(TAKEN));
        assertThat(table.size()).isOne();
    }

    @Test
    void resumedMappingsMayPassTheirHostsLimitAndCountTowardIt() {
        NatPool pool = POOL.withPortsPerSource(1);
        assertThat(resume(inside(1, 1), pool, 7000)).isEqualTo("203.0.113.1:7000");
        assertThat(resume(inside(1, 2), pool, 7001)).isEqualTo("203.0.113.1:7001");
        assertThat(lease(inside(1, 3), pool)).isEqualTo(text(OVER_SOURCE_LIMIT));
    }

    @Test
    void anEndpointHasAtMostSixteenMappingsAtOnce() {
        for (int port = 5000; port < 5016; port += 2) {
            assertThat(lease(inside(1, 1), POOL.withPorts(port, port))).endsWith(":" + port);
            assertThat(resume(inside(1, 1), POOL, port + 1)).endsWith(":" + (port + 1));
        }
        assertThat(lease(inside(1, 1), POOL.withPorts(6000, 6000))).isEqualTo(text(EXHAUSTED));
        assertThat(resume(inside(1, 1), POOL, 6000)).isEqualTo(text(EXHAUSTED));

        mappings.release(leases.remove(3));
        assertThat(lease(inside(1, 1), POOL.withPorts(6000, 6000))).endsWith(":6000");
    }

    @Test
    void aLeaseThatTheTableHasNoRoomForGivesItsPortAndItsCountBack() {
        NatPool pool = POOL.withPortsPerSource(10_000);
        int port = 2000;
        while (port < 4000 && !lease(inside(1, port), pool).equals(text(EXHAUSTED))) {
            port++;
        }
        assertThat(port).isLessThan(4000);

        releaseAll();
        assertThat(lease(inside(2, port), pool)).isEqualTo("203.0.113.1:" + port);
    }

    @Test
    void mappingsAndCountsFromBeforeAGrowthHoldAfterIt() {
        NatPool pool = POOL.withPortsPerSource(1);
        String before = lease(inside(1, 1), pool);
        table.grow(1000);
        assertThat(lease(inside(1, 1), pool)).isEqualTo(before);
        assertThat(lease(inside(1, 2), pool)).isEqualTo(text(OVER_SOURCE_LIMIT));
        assertThat(lease(inside(2, 2000), pool)).isEqualTo("203.0.113.1:2000");
    }

    private String lease(Tuple inside, NatPool pool) {
        return keep(mappings.lease(OWNER, inside, pool, null));
    }

    private String resume(Tuple inside, NatPool pool, int port) {
        return keep(mappings.resume(OWNER, inside, pool, OUTSIDE, port));
    }

    private String keep(int lease) {
        if (lease >= 0) {
            leases.add(lease);
        }
        return text(lease);
    }

    private String text(int lease) {
        return lease < 0 ? "refusal " + lease : mappings.address(lease) + ":" + mappings.port(lease);
    }

    private void releaseAll() {
        leases.forEach(mappings::release);
        leases.clear();
    }

    private static Tuple inside(int host, int port) {
        Address address = Address.of("10.0.0." + host);
        Tuple tuple = new Tuple();
        tuple.clearValues();
        tuple.ipVersion = 4;
        tuple.proto = Wire.UDP;
        tuple.srcHigh = address.high();
        tuple.srcLow = address.low();
        tuple.srcPort = port;
        return tuple;
    }
}
