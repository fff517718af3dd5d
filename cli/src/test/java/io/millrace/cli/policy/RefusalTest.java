package io.millrace.cli.policy;

import static io.millrace.cli.policy.Policies.withLayers;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** In the tables, a semicolon ends a line of the file. */
class RefusalTest {
    private Policies files;

    @BeforeEach
    void makeFolder(@TempDir Path folder) {
        files = new Policies(folder);
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", quoteCharacter = '`', textBlock = """
            ``                                               => 1 => the file is empty
            `# only a comment;---;`                          => 1 => the file is empty
            - a list                                         => 1 => the policy must be a mapping
            ports: {}                                        => 1 => the policy needs 'uplink'
            uplink: wan;ports:                               => 2 => ports has no value
            uplink: wan;prots: {}                            => 2 => unknown key 'prots' in the policy; did you mean 'ports'?
            uplink: wan;ports: {};uplink: b                  => 3 => repeated key 'uplink'; the first is on line 1
            uplink: wan;ports:;\tlan: {}                     => 3 => a tab indents this line
            uplink: wan;ports: {};---;uplink: b              => 3 => a second document
            uplink: wan;ports: {lan: {;;                     => 3 => bad YAML
            {;  // the office;  "uplink": "wan"}             => 2 => a comment starts with '#'
            uplink: wan;ports: *nothing                      => 2 => alias '*nothing' names no anchor
            uplink: wan;ports: &me {lan: *me}                => 2 => alias '*me' names no anchor
            uplink: wan;[a]: b                               => 2 => a key must be a name
            uplink: wan;ports: "\\UFFFFFFFF"                 => 2 => bad YAML
            uplink: wan;ports: \0x                           => 2 => U+0000 is not text
            uplink: wan;"\\e[2J\\n": 1                       => 2 => unknown key '\\x1b[2J\\n'
            uplink: {name: wan, link: tun};ports: {}         => 1 => unknown link 'tun' (valid: ethernet, ip)
            uplink: wan;timeouts:;  udp: 0s;ports: {}        => 3 => udp: a timeout must be over 0
            uplink: wan;timeouts: {udp: soon};ports: {}      => 2 => udp must be a time such as
            uplink: wan;ports:;  ../lan:                     => 3 => a port's name must be 1 to 64 ASCII
            uplink: wan;ports:;  wan:                        => 3 => the name 'wan' is taken on line 1
            uplink: wan;ports:;  lan:;  LAN:                 => 4 => 'LAN' differs only in case from 'lan' on line 3
            uplink: wan;ports:;  a:;  b:                     => 4 => port 'b' needs 'owns'
            uplink: wan;ports:;  a: {max_connections: 0}     => 3 => max_connections must be a whole number from 1
            uplink: wan;ports:;  a: {tcp: strcit}            => 3 => did you mean 'strict'?
            uplink: wan;ports:;  a: {network: null}          => 3 => network has no value
            uplink: wan;ports:;  a: {reset_on_end: 2}        => 3 => reset_on_end must be true or false
            uplink: wan;ports:;  a: {layers: {acl: {}}}      => 3 => layers must be a list
            """)
    void aBadFileIsRefusedAtItsLine(String text, int line, String cause) {
        assertThat(files.refusal(text.replace(';', '\n')))
                .startsWith("p.yaml:" + line + ": ")
                .contains(cause)
                .hasLineCount(1);
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", quoteCharacter = '`', textBlock = """
            - alc: {}                                              => 5 => unknown layer 'alc'; did you mean 'acl'?
            - acl                                                  => 5 => a layer is 'KIND: {...}'
            - acl:;    in: [];   out: []                           => 7 => indentation fits nothing above it
            - acl:;  in: []                                        => 6 => indent 'in' under 'acl'
            - acl:;    in:;      - alow: {}                        => 7 => did you mean 'allow'?
            - acl:;    in:;      - allow:;      - deny: {}         => 7 => allow has no value
            - acl: {in: [{deny: {dport: 22}}]}                     => 5 => did you mean 'dst_port'?
            - acl: {in: [{deny: {dst_port: 22, 80}}]}              => 5 => several values go in brackets
            - acl: {in: [{deny: {dst_port:22}}]}                   => 5 => put a space after the colon
            - acl: {in: [{deny: {dst_port: ! 22}}]}                => 5 => '!' starts a YAML tag
            - acl: {in: [{deny: {dst_port: []}}]}                  => 5 => dst_port is an empty list
            - acl: {in: [{deny: {dst_port: [1,;   65536,;   3]}}]} => 6 => dst_port must be a number from 0 to 65535
            - acl: {in: [{deny: {src:;   10.0.0.1/8}}]}            => 6 => has host bits set
            - acl: {in: [{deny: {vni: 1}}]}                        => 5 => only a port's 'owns' can match 'vni'
            - snat:;    ports: 1-2                                 => 5 => snat needs 'pool'
            - snat:;    pool: []                                   => 6 => pool
            - snat:;    pool:;    - 192.0.2.1;    - "fd00::1"      => 8 => IPv4 or IPv6, not both
            - snat:;    pool: 192.0.2.1;    ports: 9-1             => 7 => ports must be a range within 1-65535
            - balancer: {proto: icmp}                              => 5 => proto must be tcp, udp or sctp, not 'icmp'
            - balancer:;    vip: [fd00::1]:80                      => 6 => put the IPv6 address in quotes
            - balancer: {proto: 6, vip: 1.1.1.1:1, backends: [;   2.2.2.2:2,;   2.2.2.2:2]} => 7 => is listed twice
            - balancer: {}                                         => 5 => balancer needs 'services'
            - balancer:;    services: [];    vip: 1.1.1.1:1        => 7 => move it into an item of that list
            - balancer: {services: [&s {proto: 6, vip: 1.1.1.1:1, backends: []},;   {<<: *s, vip: 1.1.1.1:1}]} => 6 => listed twice
            - balancer: {proto: 6, vip: 1.1.1.1:1, backends: [;   2.2.2.2]} => 6 => needs a port, as in 2.2.2.2:1
            - balancer: {proto: 6, vip: 1.1.1.1:1, backends: [{at: 2.2.2.2:2,;   weight: -1}]} => 6 => from 0 to 65535
            - balancer: {services: [], direct_return: {;   type: ipp}} => 6 => did you mean 'ipip'?
            - balancer: {proto: 6, vip: 1.1.1.1:1, direct_return: {type: gue, local: 3.3.3.3}, backends: [;   2.2.2.2:2]} => 6 => write 2.2.2.2
            - route:;    mac: 02:00:00:00:00:01;    gateway_mac: 2 => 7 => a MAC address
            - microcode:;    in: |;;      dec_ttl;      dec_tll    => 9 => did you mean 'dec_ttl'?
            - microcode:;    in: "dec_ttl\\ndec_tll"               => 6 => microcode line 2:
            - microcode:;    in: dec_ttl;    out: call             => 7 => neither operands
            """)
    void aBadLayerIsRefusedAtItsLine(String layers, int line, String cause) {
        assertThat(files.refusal(withLayers(layers.replace(';', '\n'))))
                .startsWith("p.yaml:" + line + ": ")
                .contains(cause);
    }

    @Test
    void deepNestingIsRefused() {
        assertThat(files.refusal("uplink: wan\nports: " + "[".repeat(100_000)))
                .isEqualTo("p.yaml:2: nested more than 32 deep");
    }

    @Test
    void anAliasBombIsRefusedUnopened() {
        String bomb = IntStream.range(1, 99)
                .mapToObj(i -> "&a" + i + " [" + ("*a" + (i - 1) + ", ").repeat(9) + "]")
                .collect(Collectors.joining(", "));

        assertThat(files.refusal(withLayers("- acl: {in: [&a0 {deny: {}}, " + bomb + "]}")))
                .startsWith("p.yaml:5: aliases expand the policy to more than 4000000 values");
    }

    @Test
    void aHugeFileIsRefusedUnparsed() {
        assertThatThrownBy(() -> files.read(new byte[Source.MAX_BYTES + 1]))
                .hasMessage("p.yaml:1: the file is over 32 MiB, the limit for a policy");
    }

    @Test
    void aLongValueIsCutShortInTheMessage() {
        assertThat(files.refusal("uplink: " + "x".repeat(100_000))).hasSizeLessThan(250);
    }

    @Test
    void aMissingFileIsNamedAsTheUserNamedIt() {
        assertThatThrownBy(() -> PolicyFile.read(files.folder().resolve("none"), "a\nb"))
                .isInstanceOf(PolicyException.class)
                .hasMessage("a\\nb: no such file or directory");
    }
}
