package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ReplayPolicyTest extends ReplayRig {
    private static final String NO_WAY_OUT = "acl: {out: [{deny: {}}]}";

    @Test
    void inputsMergeByTimeAndThenByTheOrderOfTheFlags() throws IOException {
        replayUnder(
                lan(),
                in("lan", new Pcap().at(1, REQUEST.id(2), REQUEST.id(3)).at(3, REQUEST.id(6))),
                in("lan", new Pcap().at(0, REQUEST.id(1)).at(1, REQUEST.id(4)).at(0.5, REQUEST.id(5))));

        assertThat(left("wan")).extracting(sent -> sent.packet().id()).containsExactly(1, 2, 3, 4, 5, 6);
        assertThat(left("wan")).extracting(Pcap.Sent::time).containsExactly(0.0, 1.0, 1.0, 1.0, 0.5, 3.0);
        assertThat(folder.resolve("out/lan.pcap")).doesNotExist();
    }

    @Test
    void aConnectionShowsItsPortAndTranslation() throws IOException {
        Run run = replayUnder(lan("snat: {pool: 203.0.113.1}"), in("lan", new Pcap().at(0, REQUEST)));

        assertThat(run.out())
                .contains("'translated_client':'203.0.113.1:40000','port':'lan','direction':'out'")
                .doesNotContain("translated_server");
    }

    @Test
    void aPacketThatTheEngineMakesLeavesAtOnce() throws IOException {
        Run run = replayUnder(
                lan("acl: {out: [{reject: {proto: tcp}}]}"),
                in("lan", new Pcap().at(1, Frame.tcp(HOST, SERVER).flags("S")).at(9, REQUEST)));

        assertThat(run.out()).contains("'received':2,'sent':2,'dropped':1,", "'generated':1,");
        assertThat(left("lan"))
                .extracting(sent -> sent.time() + sent.packet().flags())
                .containsExactly("1.0RA");
    }

    @Test
    void aPuntHasNowhereToGoAndCountsAsADrop() throws IOException {
        assertThat(replayUnder(lan("acl: {out: [{punt: {}}]}"), in("lan", new Pcap().at(0, REQUEST, REQUEST)))
                        .out())
                .contains("'received':2,'sent':0,'dropped':2,'drops':{'punted':2}", "'punted':2,'generated'");
    }

    @Test
    void anEarlyFragmentLeavesWhenItsFirstHasCome() throws IOException {
        List<byte[]> pieces = REQUEST.payload(2000).fragments(1500);

        replayUnder(
                lan(NO_WAY_IN),
                in("lan", new Pcap().at(1, pieces.get(1)).at(1.5, pieces.get(0)).at(5, REQUEST)));

        assertThat(left("wan")).extracting(Pcap.Sent::time).containsExactly(1.5, 1.5, 5.0);
    }

    @Test
    void whatIsHeldAtTheEndDrainsAndEndsNoConnection() throws IOException {
        byte[] orphan = REQUEST.payload(2000).fragments(1500).get(1);

        Run run = replayUnder(
                lan(NO_WAY_IN) + "timeouts: {udp: 1s}\n",
                in("lan", new Pcap().at(0, REQUEST).at(0.5, orphan)));

        assertThat(run.out())
                .contains("'end-of-input'", "'drops':{'fragment-timeout':1}", "'connections_open':1}")
                .hasLineCount(2);
    }

    @Test
    void reloadsApplyInTheOrderOfTheirTimes() throws IOException {
        Pcap everySecond =
                new Pcap().at(0, REQUEST).at(1, REQUEST).at(2, REQUEST).at(3, REQUEST);

        replayUnder(lan(), in("lan", everySecond), reload("2.5", lan()), reload("1", lan(NO_WAY_OUT)));

        assertThat(left("wan")).extracting(Pcap.Sent::time).containsExactly(0.0, 3.0);
    }

    @Test
    void aReloadLeavesAPortThatIsWrittenAsBeforeOnTheFastPath() throws IOException {
        String traffic = in("lan", new Pcap().at(0, REQUEST).at(2, REQUEST));
        String policy = lan("acl: {out: [{deny: {dst_port: 23}}]}") + "  dmz: {owns: {dst: 192.0.2.9}, tcp: loose}\n";
        String otherChanged = "# stricter\n" + policy.replace("23", "'23'").replace("loose", "strict");

        assertThat(replayUnder(policy, traffic, reload("1", otherChanged)).out())
                .contains("'fast_path':1,");
        assertThat(replayUnder(policy, traffic, reload("1", policy.replace("23", "25")))
                        .out())
                .contains("'fast_path':0,");
    }

    @Test
    void aReloadChangesTheTimeouts() throws IOException {
        Run run = replayUnder(
                lan(),
                in("lan", new Pcap().at(0, REQUEST).at(5, Frame.arp())),
                reload("1", lan() + "timeouts: {udp: 2s}\n"));

        assertThat(run.out()).contains("'expired'", "'connections_open':0}");
    }

    @Test
    void aPortTakesPacketsOnlyWhileThePolicyHasIt() throws IOException {
        Run run = replayUnder(
                lan(),
                in("lan", new Pcap().at(0, REQUEST).at(2, REQUEST)),
                in("dmz", new Pcap().at(0, REQUEST).at(3, REQUEST)),
                reload("1", lan().replace("lan", "dmz")));

        assertThat(run.out()).contains("'revoked'", "'received':4,'sent':2,'dropped':2,'drops':{'unknown-port':2}");
        assertThat(left("wan")).extracting(Pcap.Sent::time).containsExactly(0.0, 3.0);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "uplink: wan\nprots: {}",
                "uplink: other\nports: {lan: {layers: [" + NO_WAY_OUT + "]}}",
                "uplink: wan\nports: {lan: {link: ip, layers: [" + NO_WAY_OUT + "]}}"
            })
    void aRefusedReloadLeavesTheRunningPolicyInForce(String refused) throws IOException {
        Run run = replayUnder(lan(), in("lan", new Pcap().at(0, REQUEST).at(2, REQUEST)), reload("1", refused));

        assertThat(run.status()).isEqualTo(1);
        assertThat(run.err()).hasLineCount(1).contains("reload-1.yaml:", "the running policy stays");
        assertThat(left("wan")).hasSize(2);
    }

    @Test
    void aBadPolicyNamesItsLineAndWritesNothing() throws IOException {
        Run run = replayUnder("uplink: wan\nports:\n  ../escape: {}\n", in("wan", new Pcap().at(0, REPLY)));

        assertThat(run.status()).isEqualTo(1);
        assertThat(run.err()).hasLineCount(1).contains("policy.yaml:3: ");
        assertThat(folder).isDirectoryNotContaining("glob:**{out,.pcap}");
    }

    @Test
    void anUnknownPortIsBadUsage() throws IOException {
        Run run = replayUnder(lan(), in("lna", new Pcap()));

        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err()).contains("--in names the port \"lna\", but the policy has wan, lan");
    }

    @Test
    void oneCutInputDoesNotStopTheOthers() throws IOException {
        Run run = replayUnder(lan(), in("lan", new Pcap().at(0, REQUEST).cut()), in("wan", new Pcap().at(1, REPLY)));

        assertThat(run.status()).isEqualTo(1);
        assertThat(left("wan")).hasSize(1);
        assertThat(left("lan")).hasSize(1);
    }

    @Test
    void eachPortsPacketsTakeItsLinkWhateverTheCaptureHad() throws IOException {
        Run run = replayUnder(
                "uplink: wan\nports: {lan: {link: ip}}",
                in("lan", new Pcap().at(0, REQUEST, Frame.arp())),
                in("wan", new Pcap(Pcap.RAW_IP).at(1, REPLY.ipBytes()).at(1, new byte[] {0x45})));

        assertThat(run.out()).contains("'received':4,'sent':2,'dropped':2,'drops':{'not-ip':1,'truncated-ip':1}");
        assertThat(left("wan")).extracting(sent -> sent.packet().source()).containsExactly(HOST);
        assertThat(left("lan", Pcap.RAW_IP))
                .extracting(sent -> sent.packet().source())
                .containsExactly(SERVER);
    }

    @Test
    void aPacketThatMicrocodeLeavesBareIsStillWrittenAsEthernet() throws IOException {
        replayUnder(lan("microcode: {out: pop_ethernet}"), in("lan", new Pcap().at(0, REQUEST, REQUEST)));

        assertThat(left("wan")).extracting(sent -> sent.packet().source()).containsExactly(HOST, HOST);
    }

    @Test
    void morePortsThanOpenFilesEachGetAllTheirPackets() throws IOException {
        int ports = 300;
        StringBuilder policy = new StringBuilder("uplink: wan\nports:\n");
        Pcap capture = new Pcap();
        for (int n = 0; n < ports; n++) {
            policy.append("  p" + n + ": {owns: {dst_port: " + (1000 + n) + "}}\n");
        }
        for (int n = 0; n < 2 * ports; n++) {
            capture.at(0, Frame.udp(SERVER, "10.0.0.5:" + (1000 + n % ports)).id(n));
        }

        replayUnder(policy.toString(), in("wan", capture));

        for (int n = 0; n < ports; n++) {
            assertThat(left("p" + n)).extracting(sent -> sent.packet().id()).containsExactly(n, n + ports);
        }
    }

    @Test
    void anEarlierRunsPacketsDoNotLinger() throws IOException {
        String input = in("lan", new Pcap().at(0, REQUEST));
        replayUnder(lan(), input);

        replayUnder(lan(NO_WAY_OUT), input);

        assertThat(left("wan")).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "/new/.."})
    void theOutputFolderMayNotHoldAnInput(String detour) throws IOException {
        Pcap capture = new Pcap().at(0, REPLY);
        String input = file("lan.pcap", capture);

        Run run = replay("--policy", file("p", lan()), "--in", "wan=" + input, "--out", folder + detour);

        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err()).contains("--out would overwrite");
        assertThat(Path.of(input)).hasBinaryContent(capture.bytes());
    }

    @Test
    void aSeedFixesTheBytesWithOrWithoutTheFastPath() throws IOException {
        String policy = lan("snat: {pool: 203.0.113.1, ports: 1024-30000}");
        String input = in("lan", new Pcap().at(0, REQUEST, Frame.udp("10.0.0.6:40000", SERVER), REQUEST));
        replayUnder(policy, input);
        byte[] first = Files.readAllBytes(folder.resolve("out/wan.pcap"));

        replayUnder(policy, input, "--bypass");

        assertThat(left("wan")).hasSize(3);
        assertThat(folder.resolve("out/wan.pcap")).hasBinaryContent(first);
    }

    /** At a time under ten seconds after the captures' start. */
    private String reload(String seconds, String policy) throws IOException {
        return "--reload=" + Pcap.EPOCH / 10 + seconds + "=" + file("reload-" + seconds + ".yaml", policy);
    }
}
