package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PrefixTest {
    @Test
    void anAddressIsTheSameHoweverItWasMade() {
        assertThat(Address.of("192.0.2.1"))
                .isEqualTo(Address.ipv4(0xc0000201))
                .hasSameHashCodeAs(Address.of(4, 0, 0xc0000201L))
                .isNotEqualTo(Address.of("::c000:201"));
        assertThat(Address.of("2001:DB8:0::1"))
                .isEqualTo(Address.of(6, 0x20010db8_00000000L, 1))
                .hasToString("2001:db8::1");
    }

    @Test
    void namesAndOversizedIpv4AddressesAreRefused() {
        assertThatIllegalArgumentException().isThrownBy(() -> Address.of("localhost"));
        assertThatIllegalArgumentException().isThrownBy(() -> Address.of(4, 0, 1L << 32));
    }

    @ParameterizedTest
    @CsvSource({
        "10.0.0.0/8, 10.255.255.255, 11.0.0.0",
        "0.0.0.0/0, 255.255.255.255, ::",
        "192.0.2.1, 192.0.2.1, 192.0.2.0",
        "192.0.2.0/24, 192.0.2.9, ::ffff:192.0.2.9",
        "::/0, ffff::1, 0.0.0.0",
        "2001:db8::/63, 2001:db8:0:1:ffff::, 2001:db8:0:2::",
        "2001:db8::/64, 2001:db8::ffff:0:0:1, 2001:db8:0:1::",
        "2001:db8::/65, 2001:db8::7fff:0:0:1, 2001:db8::8000:0:0:0",
        "2001:db8::1/128, 2001:db8::1, 2001:db8::"
    })
    void aPrefixHoldsItsOwnAddressesAndNoOthers(String prefix, String inside, String outside) {
        assertThat(Prefix.of(prefix).contains(Address.of(inside))).isTrue();
        assertThat(Prefix.of(prefix).contains(Address.of(outside))).isFalse();
    }

    @Test
    void aBareAddressHasFullLength() {
        assertThat(Prefix.of("192.0.2.1")).isEqualTo(Prefix.of("192.0.2.1/32"));
        assertThat(Prefix.of("::1")).hasToString("::1/128");
    }

    @ParameterizedTest
    @CsvSource({
        "10.1.2.3/8, write 10.0.0.0/8",
        "2001:db8::1/32, write 2001:db8::/32",
        "10.0.0.0/33, 0 to 32",
        "::/129, 0 to 128",
        "10.0.0.0/, 0 to 32",
        "10.0.0.0/+8, 0 to 32",
        "10.0.0.0/8/8, 0 to 32",
        "10.0.0.0/99999999999, 0 to 32",
        "10.0.0/8, not an IP address"
    })
    void aBadPrefixIsRefusedWithItsRemedy(String text, String remedy) {
        assertThatIllegalArgumentException().isThrownBy(() -> Prefix.of(text)).withMessageContaining(remedy);
    }
}
