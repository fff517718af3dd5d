package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;

class ParseCommandTest {
    private static final String MACS = "'eth_src':'02:00:00:00:00:01','eth_dst':'02:00:00:00:00:02',";
    private static final Frame SYN =
            Frame.tcp("[fd00::5]:40000", "[fd00::6]:80").flags("S");

    @Test
    void jsonHasOnlyTheKeysThatApply() {
        assertThat(json(
                        1,
                        SYN.inNvgre("192.0.2.1", "192.0.2.2", 0x800000)
                                .entropy(5)
                                .vlans(7, 8)
                                .bytes()))
                .isEqualTo("{'frame':1,'groups':[{" + MACS + "'vlans':[7,8],'ip':4,'src':'192.0.2.1','dst':'192.0.2.2',"
                        + "'proto':47,'tunnel':'gre','tunnel_id':2147483653},{" + MACS + "'ip':6,'src':'fd00::5',"
                        + "'dst':'fd00::6','proto':6,'src_port':40000,'dst_port':80,'tcp_flags':2}]}\n");
    }

    @Test
    void jsonNamesEachKindOfHeader() {
        Frame roce = Frame.roce("10.0.0.5:50000", "10.0.0.6:4791", 211);

        assertThat(json(1, Frame.arp().bytes())).endsWith("'ether_type':2054}]}\n");
        assertThat(json(1, Frame.ping("10.0.0.5:7", "10.0.0.6").bytes()))
                .endsWith("'proto':1,'icmp_type':8,'icmp_code':0}]}\n");
        assertThat(json(1, SYN.payload(2000).fragments(1280).get(1))).endsWith("'proto':6,'fragment':'later'}]}\n");
        assertThat(json(1, roce.inVxlanGpe("fd00::1", "fd00::2", 9).bytes()))
                .contains("'tunnel':'vxlan-gpe','tunnel_id':9},{'ip':4")
                .endsWith("'dst_port':4791,'roce_qp':211}]}\n");
    }

    @Test
    void aFrameThatIsTooDeepSaysSo() {
        Frame deep = SYN.inIp("fd00::1", "fd00::2").inIp("fd00::1", "fd00::2").inIp("fd00::1", "fd00::2");

        assertThat(json(1, deep.bytes())).endsWith("'tunnel':'ipip'}],'too_deep':true}\n");
    }

    @Test
    void aCookedFrameWithoutIpIsToldFromAMalformedOne() {
        byte[] arp = HexFormat.of().parseHex("0000000100060200000000010000" + "08060001");

        assertThat(json(113, arp, Arrays.copyOf(arp, 9)))
                .isEqualTo("{'frame':1,'groups':[]}\n{'frame':2,'groups':[],'malformed':'truncated-ip'}\n");
    }

    @Test
    void textHasALineForEachGroup() {
        byte[] tunnelled = SYN.payload(3)
                .inVxlan("192.0.2.1", "192.0.2.2", 7)
                .entropy(50000)
                .vlans(9)
                .bytes();

        assertThat(Run.withInput(capture(1, tunnelled, Frame.arp().bytes(), new byte[5]), "parse", "-")
                        .out())
                .isEqualTo("""
                            1  2023-11-14 22:13:20.000042   131 B  vlan 9 udp 192.0.2.1:50000 > 192.0.2.2:4789 vxlan id 7
                                                                     tcp [fd00::5]:40000 > [fd00::6]:80 [SYN] len 3
                            2  2023-11-14 22:13:20.000042    42 B  arp 02:00:00:00:00:01 > ff:ff:ff:ff:ff:ff
                            3  2023-11-14 22:13:20.000042     5 B  [malformed: truncated-ethernet]
                        """);
    }

    @Test
    void aCutCaptureIsReportedAfterItsWholeFrames() {
        byte[] whole = capture(1, SYN.bytes(), SYN.bytes());
        Run run = Run.withInput(Arrays.copyOf(whole, whole.length - 1), "parse", "--json", "-");

        assertThat(run.status()).isOne();
        assertThat(run.out()).hasLineCount(1);
        assertThat(run.err()).hasLineCount(1).startsWith("millrace: standard input: cut short inside frame 2");
    }

    @Test
    void aHeaderWithNoFramesPrintsNothing() {
        assertThat(Run.withInput(capture(1), "parse", "-")).isEqualTo(new Run(0, "", ""));
    }

    @Test
    void theSampleParsesWithTheFlagAfterTheFile() {
        Run run = Run.of("parse", "../samples/office.pcap", "--json");

        assertThat(run.status()).isZero();
        assertThat(run.out()).contains("\"vxlan\"", "\"fd00::5\"", "\"later\"").doesNotContain("malformed");
    }

    private static String json(int linkType, byte[]... frames) {
        return Run.withInput(capture(linkType, frames), "parse", "--json", "-")
                .out()
                .replace('"', '\'');
    }

    private static byte[] capture(int linkType, byte[]... frames) {
        ByteBuffer bytes = ByteBuffer.allocate(1 << 12);
        bytes.putInt(0xa1b2c3d4).putInt(0x00020004).putLong(0).putInt(65_535).putInt(linkType);
        for (byte[] frame : frames) {
            bytes.putInt(1_700_000_000)
                    .putInt(42)
                    .putInt(frame.length)
                    .putInt(frame.length)
                    .put(frame);
        }
        return Arrays.copyOf(bytes.array(), bytes.position());
    }
}
