package io.millrace.fuzz.headers;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.fuzz.campaign.Dice;
import io.millrace.fuzz.campaign.Totals;
import io.millrace.fuzz.headers.Stack.Framing;
import io.millrace.fuzz.headers.Stack.Top;
import io.millrace.parser.Burst;
import io.millrace.parser.HeaderGroup;
import io.millrace.parser.Headers;
import io.millrace.parser.Link;
import io.millrace.parser.ParseStatus;
import io.millrace.parser.Parser;
import io.millrace.testkit.Dissection;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;

/** The checks in the loops avoid AssertJ until they have failed, since it would take most of the time. */
class CombinationPropertiesTest {
    private static final int MARGIN = 64;
    private static final byte[] ZEROS = new byte[MARGIN];
    private static final byte[] HEADER_LIKE = HexFormat.of().parseHex("4511ff08".repeat(MARGIN / 4));

    private final Parser parser = new Parser();
    private final Burst burst = new Burst(2);
    private final ByteBuffer memory = ByteBuffer.allocateDirect(8192);
    private int combinations;

    /** It goes from the fewest groups to the most, so there is nothing to shrink. */
    @Property(tries = 1, shrinking = ShrinkingMode.OFF, edgeCases = EdgeCasesMode.NONE)
    void everyCombinationToThreeGroupsParsesBackAndItsMutantStaysInside(@ForAll long seed) {
        var random = new SplittableRandom(seed);
        var writer = new StackWriter(random);
        for (int groups = 1; groups <= Headers.MAX_GROUPS; groups++) {
            Stack.forEach(groups, stack -> {
                check(stack, writer, random);
                combinations++;
            });
        }
        // 12 outer forms and 110 of one group; a tunnel has 5 x 8 + 5 x 4 ways in, and 5 x 74 + 5 x 36 to end.
        assertThat(combinations).isEqualTo(110 + 12 * 550 + 12 * 60 * 550);
    }

    @Property(tries = 2000)
    void anyCombinationToFourGroupsParsesBackAndItsMutantStaysInside(@ForAll Dice dice) {
        check(Stack.any(dice, !dice.oneIn(4)), new StackWriter(dice), dice);
    }

    /** Holds the generator itself to the test kit's reading. */
    @Property(tries = 300)
    void aWrittenFrameHasSoundChecksums(@ForAll Dice dice) {
        Stack stack = Stack.any(dice, true);
        assertThat(Dissection.of(new StackWriter(dice).write(stack)).badChecksums())
                .as("%s", stack)
                .allMatch(bad -> bad.contains("SCTP") || bad.contains("ICRC"));
    }

    private void check(Stack stack, StackWriter writer, RandomGenerator random) {
        Link link = stack.framing() == Framing.BARE ? Link.IP : Link.ETHERNET;
        byte[] sound = writer.write(stack);
        byte[] mutant = Mutations.of(sound, writer.groups(), random);
        int wireLength = random.nextBoolean() ? sound.length : mutant.length;
        Totals.countPackets(2);
        byte[] inHand = sound;
        try {
            assertParsesBack(sound, link, writer.groups());
            inHand = mutant;
            assertStaysInside(mutant, link, wireLength);
        } catch (AssertionError | RuntimeException e) {
            throw new AssertionError(stack + ": " + HexFormat.of().formatHex(inHand), e);
        }
    }

    private void assertParsesBack(byte[] frame, Link link, List<Written> written) {
        burst.clear().link(link).add(memory.clear().put(frame), 0, frame.length);
        parser.parse(burst);
        Headers headers = parser.headers(0);
        int groups = Math.min(written.size(), Headers.MAX_GROUPS);
        ParseStatus status = written.size() > groups ? ParseStatus.TOO_DEEP : ParseStatus.OK;
        if (headers.status() != status || headers.groupCount() != groups) {
            throw new AssertionError(headers.status() + " with " + headers.groupCount() + " groups");
        }
        for (int index = 0; index < groups; index++) {
            assertSame(
                    Written.valuesOf(headers.group(index)), written.get(index).values());
        }
    }

    /** A read outside the frame would show as a result that depends on what lies around it. */
    private void assertStaysInside(byte[] frame, Link link, int wireLength) {
        burst.clear().link(link);
        memory.clear();
        for (byte[] margin : List.of(ZEROS, HEADER_LIKE)) {
            int at = memory.put(margin).position();
            burst.setWireLength(burst.add(memory.put(frame).put(margin), at, frame.length), wireLength);
        }
        parser.parse(burst);
        Headers one = parser.headers(0);
        Headers other = parser.headers(1);
        if (one.status() != other.status() || one.groupCount() != other.groupCount()) {
            throw new AssertionError(one.status() + " or " + other.status() + ", by what lies around it");
        }
        for (int index = 0; index < one.groupCount(); index++) {
            HeaderGroup group = one.group(index);
            assertSame(Written.valuesOf(group), Written.valuesOf(other.group(index)));
            if (endsPast(group.ethernetOffset(), 14, frame)
                    || endsPast(group.ipOffset(), group.ipVersion() == 6 ? 40 : 20, frame)
                    || endsPast(group.transportOffset(), group.protocol() == Top.TCP.protocol ? 20 : 8, frame)
                    || endsPast(group.tunnelOffset(), 4, frame)) {
                throw new AssertionError("a header of group " + index + " ends past the frame");
            }
        }
    }

    private static boolean endsPast(int offset, int headerBytes, byte[] frame) {
        return offset != HeaderGroup.ABSENT && (offset < 0 || offset + headerBytes > frame.length);
    }

    private static void assertSame(long[] found, long[] expected) {
        if (!Arrays.equals(found, expected)) {
            assertThat(found).as(Written.FIELDS).isEqualTo(expected);
        }
    }
}
