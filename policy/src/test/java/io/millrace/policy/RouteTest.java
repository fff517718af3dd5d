package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.parser.DropReason;
import io.millrace.parser.KeyProfile;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class RouteTest extends Gateway {
    private static final String MAC = "02:00:00:00:01:01";
    private static final String GATEWAY_MAC = "02:00:00:00:01:fe";
    private static final String PORT_MAC = "02:00:00:00:01:05";
    private static final Route ROUTE = Route.of(MAC, GATEWAY_MAC, PORT_MAC);

    @ParameterizedTest
    @EnumSource
    void eachDirectionSpendsAHopAndGetsNewMacsWhicheverBegan(KeyProfile profile) {
        start(builder().keyProfile(profile).port("lan", ROUTE));
        Frame inbound = Frame.udp("[2001:db8::7]:1", "[fd00::5]:2");
        Frame answer = Frame.udp("[fd00::5]:2", "[2001:db8::7]:1");
        for (int i = 0; i < 2; i++) {
            out(REQUEST).leavesAs("wan", REQUEST.ttl(63).macs(MAC, GATEWAY_MAC));
            in(REPLY).leavesAs("lan", REPLY.ttl(63).macs(MAC, PORT_MAC));
            in(inbound).leavesAs("lan", inbound.ttl(63).macs(MAC, PORT_MAC));
            out(answer).leavesAs("wan", answer.ttl(63).macs(MAC, GATEWAY_MAC));
        }
    }

    @Test
    void withoutAnAddressAnExpiringPacketIsDroppedInSilence() {
        start(ROUTE);
        out(REQUEST);
        out(REQUEST.ttl(1)).isDropped(DropReason.TTL_EXPIRED);
        out(REQUEST.ttl(0)).isDropped(DropReason.TTL_EXPIRED);
        out(Frame.arp()).isDropped(DropReason.MISSING_HEADER);
        assertThat(poll()).isEmpty();
    }

    @Test
    void timeExceededComesFromTheAddressOfThePacketsFamilyAndQuotesItAsSent() {
        start(Snat.to(POOL).ports(5000, 5000), ROUTE.address("10.0.0.1", "fd00::1"));
        Frame six = Frame.udp("[fd00::5]:2", "[2001:db8::7]:1").ttl(1);
        out(REQUEST.ttl(1));
        out(six);

        List<Dissection> errors =
                poll().stream().map(fate -> fate.leaves("lan")).toList();
        assertThat(errors)
                .extracting(error -> error.source() + " " + error.destination() + " " + error.icmpType())
                .containsExactly("10.0.0.1 10.0.0.5 11", "fd00::1 fd00::5 3");
        assertThat(errors)
                .extracting(Dissection::payload)
                .containsExactly(REQUEST.ttl(1).ipBytes(), six.ipBytes());
    }

    @Test
    void anExpiringReplyIsReportedToItsSenderWithNoInsideAddress() {
        start(ROUTE.address("10.0.0.1"), Snat.to(POOL));
        out(REQUEST);
        Frame reply = Frame.udp(SERVER, POOL + ":40000").ttl(1);
        in(reply).isDropped(DropReason.TTL_EXPIRED);

        Dissection error = poll().get(0).leaves("wan");
        assertThat(error.source()).isEqualTo(POOL);
        assertThat(error.payload()).isEqualTo(reply.ipBytes());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "0.0.0.0",
                "0.1.2.3",
                "127.0.0.1",
                "169.254.7.7",
                "224.0.0.251",
                "240.0.0.1",
                "255.255.255.255",
                "[::]",
                "[::1]",
                "[::ffff:10.0.0.1]",
                "[fe80::5]",
                "[febf::5]",
                "[ff01::1]",
                "[ff02::1]",
                "[ff32::1]"
            })
    void aMartianIsDroppedAtEitherEndInEitherDirection(String martian) {
        start(ROUTE.address("10.0.0.1", "fd00::1"));
        String other = martian.startsWith("[") ? "[2001:db8::7]:1" : SERVER;
        for (Frame frame : List.of(Frame.udp(martian + ":9", other), Frame.udp(other, martian + ":9"))) {
            out(frame).isDropped(DropReason.MARTIAN);
            in(frame.ttl(1)).isDropped(DropReason.MARTIAN);
        }
        assertThat(poll()).isEmpty();
        assertThat(open()).isZero();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "1.0.0.0",
                "126.255.255.255",
                "128.0.0.0",
                "169.253.255.255",
                "169.255.0.0",
                "223.255.255.255",
                "[::2]",
                "[fe7f::1]",
                "[fec0::1]"
            })
    void theAddressesBesideTheMartiansPass(String address) {
        start(ROUTE);
        String other = address.startsWith("[") ? "[2001:db8::7]:1" : SERVER;
        out(Frame.udp(address + ":9", other)).leaves("wan");
        out(Frame.udp(other, address + ":9")).leaves("wan");
    }

    @ParameterizedTest
    @CsvSource({"10.0.0.5:1, 224.0.1.1:2, 01:00:5e:00:01:01", "[fd00::5]:1, [ff05::2]:2, 33:33:00:00:00:02"})
    void aWiderGroupIsReachedAndNeverAnswers(String host, String group, String groupMac) {
        start(ROUTE);
        out(Frame.udp(host, group).macs(PORT_MAC, groupMac)).leaves("wan");
        in(Frame.udp(group, host)).isDropped(DropReason.MARTIAN);
        out(Frame.udp(group, host)).isDropped(DropReason.MARTIAN);
    }

    @Test
    void aNatBeforeItDoesNotLaunderAMartianSource() {
        start(Snat.to(POOL), Snat.to("2001:db8:1::1"), ROUTE);
        out(Frame.udp("169.254.7.7:9", SERVER)).isDropped(DropReason.MARTIAN);
        out(Frame.udp("[fe80::5]:9", "[2001:db8::7]:1")).isDropped(DropReason.MARTIAN);
    }

    @ParameterizedTest
    @EnumSource
    void aLinkBroadcastIsNotForwardedEvenInALiveConnection(KeyProfile profile) {
        start(builder().keyProfile(profile).port("lan", ROUTE));
        out(REQUEST.macs(PORT_MAC, "ff:ff:ff:ff:ff:ff")).isDropped(DropReason.MARTIAN);
        for (int[] tags : new int[][] {{}, {7}}) {
            Frame request = REQUEST.vlans(tags);
            Frame reply = REPLY.vlans(tags);
            for (int i = 0; i < 3; i++) {
                out(request).leaves("wan");
                in(reply).leaves("lan");
                out(request.macs(PORT_MAC, "ff:ff:ff:ff:ff:ff")).isDropped(DropReason.MARTIAN);
                in(reply.macs(GATEWAY_MAC, "01:00:5e:00:00:01")).isDropped(DropReason.MARTIAN);
            }
        }
    }

    @Test
    void anErrorFromAMartianDoesNotFollowItsConnection() {
        start(ROUTE);
        Frame six = Frame.udp("[fd00::5]:2", "[2001:db8::7]:1");
        out(REQUEST);
        out(six);
        in(Frame.icmpError("198.51.100.254", CLIENT, 11, 0, 0, REQUEST.ipBytes()))
                .leaves("lan");
        in(Frame.icmpError("127.0.0.1", CLIENT, 11, 0, 0, REQUEST.ipBytes())).isDropped(DropReason.MARTIAN);
        in(Frame.icmpError("fe80::1", "fd00::5", 3, 0, 0, six.ipBytes())).isDropped(DropReason.MARTIAN);
    }

    @Test
    void aBadAddressIsRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Route.of("02:00", MAC, MAC))
                .withMessageContaining("02:00");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> ROUTE.address("10.0.0.1", "10.0.0.2"))
                .withMessageContaining("each family");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 0x1234})
    void aFirstPacketWithAWrongHeaderChecksumIsDroppedAndALaterOneStaysWrong(int checksum) {
        start(Route.of("02:00:00:00:01:01", "02:00:00:00:01:fe"));
        byte[] corrupt =
                ByteBuffer.wrap(REQUEST.bytes()).putChar(24, (char) checksum).array();
        send("lan", corrupt).isDropped(DropReason.BAD_CHECKSUM);
        out(REQUEST).leaves("wan");
        assertThat(Dissection.of(send("lan", corrupt).bytes()).badChecksums()).containsExactly("IPv4");
    }
}
