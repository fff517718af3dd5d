package io.millrace.parser;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.parser.internal.IpLiteral;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AddressesTest {
    @ParameterizedTest
    @CsvSource({
        "255.0.10.199, 255.0.10.199",
        "0:0:0:0:0:0:0:0, ::",
        "::1, ::1",
        "1::, 1::",
        "2001:0DB8:0:0:0:0:0:00A1, 2001:db8::a1",
        "2001:db8::1:1:1:1:1, 2001:db8:0:1:1:1:1:1",
        "2001:0:0:1:0:0:0:1, 2001:0:0:1::1",
        "2001:db8:0:0:1:0:0:1, 2001:db8::1:0:0:1",
        "1:2:3:4:5:6:7::, 1:2:3:4:5:6:7:0",
        "::ffff:c000:201, ::ffff:192.0.2.1",
        "64:ff9b::192.0.2.33, 64:ff9b::c000:221"
    })
    void aLiteralComesBackInItsCanonicalForm(String literal, String canonical) {
        assertThat(IpLiteral.parse(literal)).hasToString(canonical);
    }

    @Test
    void halvesAreInNetworkOrder() {
        assertThat(IpLiteral.parse("192.0.2.1")).isEqualTo(new IpLiteral(4, 0, 0xc0000201L));
        assertThat(IpLiteral.parse("fd00:1::8000:0:0:2"))
                .isEqualTo(new IpLiteral(6, 0xfd00000100000000L, 0x8000000000000002L));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "localhost",
                "1",
                "1.2.3",
                "1.2.3.4.5",
                "256.0.0.1",
                "01.2.3.4",
                " 1.2.3.4",
                "1.2.3.4\n",
                "+1.2.3.4",
                "\u0661.2.3.4",
                ":",
                ":::",
                "1::2::3",
                ":1::",
                "1::2:",
                "1:2:3:4:5:6:7",
                "1:2:3:4:5:6:7:8:9",
                "1:2:3:4::5:6:7:8",
                "12345::",
                "g::",
                "fe80::1%eth0",
                "[::1]",
                "::1.2.3",
                "1.2.3.4::"
            })
    void anythingElseIsRefused(String text) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> IpLiteral.parse(text))
                .withMessageContaining("not an IP");
    }

    @Test
    void aRefusalQuotesLittleAndNoControlCharacter() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> IpLiteral.parse("\033[2J" + "1".repeat(100_000)))
                .satisfies(refusal ->
                        assertThat(refusal.getMessage()).hasSizeLessThan(200).doesNotContain("\033"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"192.0.2.1:0", "[2001:db8::1]:65535", "[::]:80"})
    void anEndpointComesBackAsWritten(String text) {
        assertThat(IpLiteral.parseEndpoint(text)).hasToString(text);
    }

    @ParameterizedTest
    @ValueSource(strings = {"192.0.2.1", "192.0.2.1:65536", "192.0.2.1:080", "[192.0.2.1]:80", "::1:80", "host:80"})
    void aBadEndpointIsRefused(String text) {
        assertThatIllegalArgumentException().isThrownBy(() -> IpLiteral.parseEndpoint(text));
    }

    @Test
    void macsAreLowerCasePairs() {
        assertThat(Addresses.parseMac("FE:00:5e:00:53:0A")).isEqualTo(0xfe005e00530aL);
        assertThat(Addresses.formatMac(0x02005e00530aL)).isEqualTo("02:00:5e:00:53:0a");
        assertThatIllegalArgumentException().isThrownBy(() -> Addresses.parseMac("2:0:5e:0:53:a"));
    }
}
