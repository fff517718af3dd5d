package io.millrace.parser;

import static io.millrace.parser.HeaderGroup.ABSENT;
import static io.millrace.parser.Parsing.destination;
import static io.millrace.parser.Parsing.hex;
import static io.millrace.parser.Parsing.parse;
import static io.millrace.parser.Parsing.patch;
import static io.millrace.parser.Parsing.source;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.testkit.Frame;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HeadersTest {
    private static final Frame TCP = Frame.tcp("10.0.0.5:40000", "198.51.100.7:80");
    private static final Frame UDP = Frame.udp("10.0.0.5:40000", "198.51.100.7:53");
    private static final Frame UDP6 = Frame.udp("[fd00::5]:40000", "[2001:db8::7]:53");

    @Test
    void everyFieldOfALiteralFrameIsRead() {
        Headers headers = parse(hex("fe0000000002 820000000001 8100 a007 0800"
                + "45b9 002f 0001 4000 3f06 0000 0a000005 c6336407"
                + "9c40 0050 fffffffe 80000001 61c2 faf0 0000 0000 020405b4 616263 00000000"));
        HeaderGroup group = headers.group(0);

        assertThat(headers.status()).isEqualTo(ParseStatus.OK);
        assertThat(headers.groupCount()).isOne();
        assertThat(group.srcMac()).isEqualTo(0x820000000001L);
        assertThat(group.dstMac()).isEqualTo(0xfe0000000002L);
        assertThat(List.of(group.vlanCount(), group.vlan(0), group.etherType())).containsExactly(1, 7, 0x0800);
        assertThat(List.of(source(group), destination(group))).containsExactly("10.0.0.5", "198.51.100.7");
        assertThat(List.of(group.protocol(), group.ttl(), group.dscp(), group.ecn(), group.ipLength()))
                .containsExactly(6, 63, 46, 1, 47);
        assertThat(List.of(group.srcPort(), group.dstPort(), group.tcpFlags(), group.tcpWindow()))
                .containsExactly(40000, 80, 0xc2, 64240);
        assertThat(List.of(group.tcpSequence(), group.tcpAcknowledgment())).containsExactly(0xfffffffeL, 0x80000001L);
        assertThat(List.of(group.ethernetOffset(), group.ipOffset(), group.transportOffset(), group.payloadOffset()))
                .containsExactly(0, 18, 38, 62);
        assertThat(group.payloadLength()).as("without the padding").isEqualTo(3);
    }

    @Test
    void fieldsThatAFrameLacksAreAbsent() {
        HeaderGroup arp = parse(Frame.arp().bytes()).group(0);

        assertThat(arp.etherType()).isEqualTo(0x0806);
        assertThat(List.of(arp.ipVersion(), arp.protocol(), arp.ttl(), arp.dscp(), arp.ipLength(), arp.srcPort()))
                .containsOnly(ABSENT);
        assertThat(List.of(arp.tcpFlags(), arp.icmpCode(), arp.echoId(), arp.roceQueuePair(), arp.payloadLength()))
                .containsOnly(ABSENT);
        assertThat(arp.tunnelId()).isEqualTo(ABSENT);
        assertThatThrownBy(() -> arp.vlan(0)).isInstanceOf(IndexOutOfBoundsException.class);
    }

    @Test
    void aLengthInPlaceOfATypeIsNoEtherType() {
        assertThat(parse(patch(TCP.bytes(), 12, "0028")).group(0).etherType()).isEqualTo(ABSENT);
    }

    @ParameterizedTest
    @ValueSource(ints = {0x8100, 0x88a8, 0x9100})
    void tagsAreListedOutermostFirst(int tpid) {
        HeaderGroup group = parse(TCP.vlans(4095, 0, 0xe00c).tpid(tpid).bytes()).group(0);

        assertThat(List.of(group.vlan(0), group.vlan(1), group.vlan(2))).containsExactly(4095, 0, 12);
        assertThat(group.dstPort()).isEqualTo(80);
    }

    @Test
    void aBareIpPacketHasNoEthernetFields() {
        HeaderGroup group = parse(Link.IP, UDP6.tos(0xb9).ttl(9).ipBytes(), 0).group(0);

        assertThat(group.hasEthernet()).isFalse();
        assertThat(group.srcMac()).isEqualTo(ABSENT);
        assertThat(List.of(source(group), destination(group))).containsExactly("fd00::5", "2001:db8::7");
        assertThat(List.of(group.ipOffset(), group.ttl(), group.dscp(), group.ecn()))
                .containsExactly(0, 9, 46, 1);
    }

    @Test
    void optionsAndExtensionHeadersAreSteppedOver() {
        HeaderGroup v4 = parse(UDP.ipOptions(hex("94040000")).bytes()).group(0);
        Frame chain = UDP6.extension(0, new byte[6]).extension(43, new byte[22]).extension(60, new byte[6]);
        HeaderGroup v6 = parse(chain.bytes()).group(0);

        assertThat(List.of(v4.transportOffset(), v4.dstPort())).containsExactly(38, 53);
        assertThat(List.of(v6.transportOffset(), v6.protocol(), v6.dstPort())).containsExactly(94, 17, 53);
    }

    @Test
    void anAuthenticationHeaderIsAnUpperLayer() {
        HeaderGroup group =
                parse(Frame.ip("fd00::5", "fd00::6", 51).payload(40).bytes()).group(0);

        assertThat(List.of(group.protocol(), group.srcPort(), group.payloadLength()))
                .containsExactly(51, ABSENT, 40);
    }

    @Test
    void onlyTheFirstFragmentHasPorts() {
        for (Frame datagram : List.of(UDP, UDP6)) {
            List<byte[]> fragments = datagram.payload(2000).fragments(1280);
            HeaderGroup first = parse(fragments.get(0)).group(0);
            HeaderGroup later = parse(fragments.get(1)).group(0);

            assertThat(List.of(first.fragment(), later.fragment())).containsExactly(Fragment.FIRST, Fragment.LATER);
            assertThat(List.of(first.dstPort(), later.dstPort(), later.protocol()))
                    .containsExactly(53, ABSENT, 17);
        }
    }

    @Test
    void anAtomicFragmentIsWhole() {
        HeaderGroup group = parse(UDP6.extension(44, new byte[6]).bytes()).group(0);

        assertThat(group.fragment()).isEqualTo(Fragment.WHOLE);
        assertThat(group.dstPort()).isEqualTo(53);
    }

    @Test
    void anEchoHasAnIdButNoPorts() {
        HeaderGroup ping = parse(Frame.ping("10.0.0.5:77", "10.0.0.6").bytes()).group(0);
        HeaderGroup pong = parse(Frame.pong("fd00::6", "[fd00::5]:78").bytes()).group(0);

        assertThat(List.of(ping.icmpType(), ping.echoId(), ping.srcPort())).containsExactly(8, 77, ABSENT);
        assertThat(List.of(pong.icmpType(), pong.echoId(), pong.dstPort())).containsExactly(129, 78, ABSENT);
    }

    @Test
    void aQuotedPacketIsNoGroup() {
        Headers headers = parse(Frame.icmpError("192.0.2.1", "10.0.0.5", 3, 4, 1400, TCP.ipBytes())
                .bytes());

        assertThat(headers.groupCount()).isOne();
        assertThat(List.of(headers.innermost().icmpType(), headers.innermost().icmpCode()))
                .containsExactly(3, 4);
    }

    @Test
    void sctpHasPorts() {
        HeaderGroup group =
                parse(Frame.sctp("10.0.0.5:2905", "10.0.0.6:2906").bytes()).group(0);

        assertThat(List.of(group.protocol(), group.srcPort(), group.dstPort())).containsExactly(132, 2905, 2906);
    }

    @Test
    void aRoceCongestionNoticeGivesItsQueuePair() {
        byte[] notice = hex("45c2003c718c4000401191610a0011010a001201 000012b700280000 8100ffff4000011800000000"
                + "00000000000000000000000000000000 82fd002a");
        HeaderGroup group = parse(Link.IP, notice, 0).group(0);

        assertThat(group.roceQueuePair()).isEqualTo(0x118);
        assertThat(group.tunnel()).isEqualTo(TunnelType.NONE);
    }

    @Test
    void aQueuePairNeedsTheDestinationPortAndAWholeHeader() {
        Frame from = Frame.udp("10.0.0.5:4791", "10.0.0.6:9").payload(16);
        Frame tooShort = Frame.udp("10.0.0.5:9", "10.0.0.6:4791").payload(11).padTo(60);

        assertThat(parse(from.bytes()).group(0).roceQueuePair()).isEqualTo(ABSENT);
        assertThat(parse(tooShort.bytes()).group(0).roceQueuePair()).isEqualTo(ABSENT);
    }

    @Test
    void aFrameCutByTheSnapLengthKeepsItsWireLengths() {
        byte[] frame = TCP.payload(1000).bytes();
        Headers headers = parse(Link.ETHERNET, Arrays.copyOf(frame, 54), frame.length);

        assertThat(headers.status()).isEqualTo(ParseStatus.OK);
        assertThat(headers.group(0).payloadLength()).isEqualTo(1000);
    }

    @Test
    void aLengthLeftZeroByOffloadRunsToTheEndOfTheFrame() {
        byte[] v4 = patch(TCP.payload(3000).bytes(), 16, "0000");
        byte[] v6 = patch(patch(UDP6.payload(3000).bytes(), 18, "0000"), 58, "0000");

        for (byte[] frame : List.of(v4, v6)) {
            assertThat(parse(frame).status()).isEqualTo(ParseStatus.OK);
            assertThat(parse(frame).group(0).payloadLength()).isEqualTo(3000);
        }
    }
}
