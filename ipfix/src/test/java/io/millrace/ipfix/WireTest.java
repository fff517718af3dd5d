package io.millrace.ipfix;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.ConnectionCursor;
import io.millrace.policy.Snat;
import io.millrace.testkit.Frame;
import io.millrace.testkit.Ipfix;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The bytes, as RFC 7011 and IANA's registry have them. Spaces part the fields. */
class WireTest extends Rig {
    /** The start, 1,700,000,000 s, in milliseconds. */
    private static final String AT_START = "0000018bcfe56800";

    private static final String TWO_SECONDS_ON = "0000018bcfe56fd0";
    private static final String LAN = "036c616e";

    @Test
    void theFirstMessageDefinesEveryTemplate() throws IOException {
        ipfix.observationDomain(0xffff_fffeL);
        start();

        assertThat(messages())
                .singleElement()
                .asString()
                .startsWith(hex("000a 0364 6553f100 00000000 fffffffe  0002 0354"))
                .contains(hex("""
                        0102 0013  0098 0008  0099 0008  0008 0004  000c 0004  0007 0002  000b 0002  0004 0001
                        00e1 0004  00e2 0004  00e3 0002  00e4 0002  0002 0008  0001 0008  0006 0001  0088 0001
                        003d 0001  0094 0008  003a 0002  0052 ffff"""))
                .contains(hex("""
                        0108 000f  0143 0008  00e6 0001  001b 0010  001c 0010  0007 0002  000b 0002  0004 0001
                        00e1 0004  00e2 0004  00e3 0002  00e4 0002  00e5 0001  0094 0008  003a 0002  01d0 ffff"""))
                .endsWith(hex("""
                        010d 0008  0143 0008  00e6 0001  001b 0010  0119 0010  0169 0002  016a 0002  003a 0002
                        01d0 ffff"""));
    }

    @Test
    void aBlockASessionAndBothDirectionsShareAMessage() throws IOException {
        start(Snat.to("203.0.113.1").ports(40000, 40063).block(64));
        send("lan", REQUEST);
        clock.addAndGet(2_000_000_000L);
        send("wan", ANSWER);
        String id =
                HexFormat.of().toHexDigits(worker.next(new ConnectionCursor()).id());
        exporter.pause();

        assertThat(messages())
                .last()
                .isEqualTo(hex(
                        "000a 00fc 6553f102 00000000 00000001",
                        "010a 001f",
                        AT_START + "10 0a000005 cb007101 9c40 9c7f 0000" + LAN,
                        "0106 0035",
                        AT_START + "04 0a000005 c6336407 9c40 0035 11 cb007101 c6336407 9c40 0035 01",
                        id + "0000" + LAN,
                        "0102 0098",
                        AT_START + TWO_SECONDS_ON + "0a000005 c6336407 9c40 0035 11 cb007101 c6336407 9c40 0035",
                        "0000000000000001 000000000000001c 00 02 00" + id + "0000" + LAN,
                        AT_START + TWO_SECONDS_ON + "c6336407 cb007101 0035 9c40 11 c6336407 0a000005 0035 9c40",
                        "0000000000000001 0000000000000064 00 02 01" + id + "0000" + LAN));
    }

    @Test
    void anUntranslatedIpv6FlowHasItsFlagsAndVlanAndNoTranslation() throws IOException {
        start();
        send("lan", Frame.tcp("[fd00::5]:40000", "[2001:db8::7]:443").flags("S").vlans(100));
        String id =
                HexFormat.of().toHexDigits(worker.next(new ConnectionCursor()).id());
        exporter.close();

        assertThat(messages())
                .last()
                .isEqualTo(hex(
                        "000a 006a 6553f100 00000000 00000001  0101 005a",
                        AT_START + AT_START,
                        "fd000000000000000000000000000005 20010db8000000000000000000000007 9c40 01bb 06",
                        "0000000000000001 000000000000003c 02 04 00" + id + "0064" + LAN));
    }

    @Test
    void aLongPortNameIsCutBetweenCharacters() throws IOException {
        String name = "p" + "ü".repeat(300);
        builder.port(name);
        startWith(Destination.file(file()));
        send(name, REQUEST);
        exporter.close();

        assertThat(records().get(0).text(82)).isEqualTo(name.substring(0, 127));
    }

    private List<String> messages() throws IOException {
        return Ipfix.split(Files.readAllBytes(file())).stream()
                .map(HexFormat.of()::formatHex)
                .toList();
    }

    private static String hex(String... parts) {
        return String.join("", parts).replaceAll("\\s", "");
    }
}
