package io.millrace.cli.policy;

import static io.millrace.cli.policy.Policies.withLayers;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** In the tables, a semicolon ends a line of the file. */
class VirtualNetworksTest {
    private static final String GENEVE =
            "- tunnel:;    type: geneve;    vni: 0x64;    local: 192.0.2.1;    mac: 02:00:00:00:00:01;    gateway_mac: 02:00:00:00:00:02;";

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", quoteCharacter = '`', textBlock = """
            mtu: 1400                                                => 5  => tunnel needs 'peers'
            peers:;  10.0.0.0/8: 192.0.2.2;  10.0.0.1/24: 192.0.2.2  => 13 => has host bits set
            peers:;  10.0.0.1: 192.0.2.2;  10.0.0.1/32: 192.0.2.3    => 13 => has a peer already
            peers:;  10.0.0.0/8: 2001:db8::2                         => 12 => must be IPv4
            peers:;  10.0.0.0/8:;  - 192.0.2.2;  - there             => 14 => there
            peers:;  10.0.0.0/8: []                                  => 12 => 1 to 1024 endpoints
            peers: {};flood: [192.0.2.2, 192.0.2.2]                  => 12 => listed twice
            peers: {};mtu: 120;options: [{class: 1, type: 1}]        => 12 => mtu must be at least 122
            peers: {};clamp_mss: maybe                               => 12 => true or false
            peers: {};options:;- {class: 0x10000, type: 1}           => 13 => class must be a whole number from 0 to 65535
            peers: {};options:;- {class: 1, type: 1, data: xyz}      => 13 => pairs of hex digits
            peers: {};options:;- {class: 1, type: 1, data: abcd}     => 13 => multiple of 4 bytes
            """)
    void aBadSettingOfATunnelIsRefusedAtItsLine(String settings, int line, String cause) {
        assertRefused(GENEVE + settings.replace(';', '\n').indent(4), line, cause);
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", quoteCharacter = '`', textBlock = """
            - tunnel: {type: vxlna}                                              => 5 => did you mean 'vxlan'?
            - tunnel: {type: vxlan, vni: 16777216}                               => 5 => from 0 to 16777215
            - nat64:;    pool: 203.0.113.1;    prefix: 2001:db8::/80             => 7 => not /80
            - nat64:;    prefix: 64:ff9b::/96;    pool: fd00::1                  => 7 => pool is IPv4
            - nat64:;    prefix: 64:ff9b::/96;    pool: 203.0.113.1;    mtu: 576 => 8 => from 1280 to 65535
            - nat46: {prefix: "64:ff9b::/96"}                                    => 5 => nat46 needs 'map'
            - nat46:;    prefix: 64:ff9b::/96;    map:;      fd00::1: 10.0.0.1   => 8 => from an IPv4 address
            - mirror: {to: lna}                                                  => 5 => no port is named 'lna'
            """)
    void aBadLayerIsRefusedAtItsLine(String layer, int line, String cause) {
        assertRefused(layer, line, cause);
    }

    private void assertRefused(String layer, int line, String cause) {
        assertThat(new Policies(folder).refusal(withLayers(layer.replace(';', '\n'))))
                .startsWith("p.yaml:" + line + ": ")
                .contains(cause);
    }
}
