package io.millrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.Frame;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Without a policy. */
class ReplayCommandTest extends ReplayRig {
    private static final String SAMPLE = "../samples/office.pcap";

    @Test
    void bothDirectionsAreOneConnection() throws IOException {
        String talk = file("talk", new Pcap().at(0, REQUEST).at(0.25, REQUEST.payload(8), REPLY));

        assertThat(replay(talk, "--json", "--connections", "-").out())
                .isEqualTo("{'proto':17,'client':'10.0.0.5:40000','server':'198.51.100.7:53','client_packets':2,"
                        + "'server_packets':1,'client_bytes':92,'server_bytes':42,"
                        + "'client_ip_bytes':64,'server_ip_bytes':28,'first_seen':1700000000.000000000,"
                        + "'last_seen':1700000000.250000000,'state':'replied','ended':'end-of-input'}\n"
                        + "{'received':3,'sent':3,'dropped':0,'drops':{},'fast_path':1,'slow_path':2,'duplicated':0,"
                        + "'punted':0,'generated':0,'connections_created':1,'connections_open':1}\n");
    }

    @Test
    void theSummaryForAPersonRanksDropsStatesAndConnections() throws IOException {
        Pcap capture = new Pcap().at(0, new byte[5]);
        for (int port = 1; port <= 7; port++) {
            capture.at(1, Frame.udp("10.0.0.5:" + port, SERVER).payload(port % 4 * 400));
        }
        capture.at(2, Frame.tcp("[fd00::5]:9", "[fd00::6]:80").flags("S"));

        assertThat(replay(file("mix", capture)).out()).startsWith("""
                Packets                                9
                  sent                                 8   88.9%
                  dropped                              1   11.1%
                    truncated-ethernet                 1   11.1%

                Fast path                              0    0.0%
                  L1 hits                              0    0.0%
                  L2 hits                              0    0.0%
                Slow path                              9  100.0%
                SYN, FIN and RST copied                1

                Connections                            8
                  udp unreplied                        7   87.5%
                  tcp syn-sent                         1   12.5%
                In the table at the end                8

                Heaviest                               bytes  packets  state
                  udp    10.0.0.5:3 > 198.51.100.7:53  1,242        1  unreplied
                  udp    10.0.0.5:7 > 198.51.100.7:53  1,242        1  unreplied
                  udp    10.0.0.5:2 > 198.51.100.7:53    842        1  unreplied
                  udp    10.0.0.5:6 > 198.51.100.7:53    842        1  unreplied
                  udp    10.0.0.5:1 > 198.51.100.7:53    442        1  unreplied

                Took\s""");
    }

    @Test
    void everyIdleConnectionHasExpiredByTheLastFrame() throws IOException {
        Pcap capture = new Pcap();
        for (int port = 1; port <= 500; port++) {
            capture.at(port / 100.0, Frame.udp("10.0.0.5:" + port, SERVER));
        }

        String out = replay(file("idle", capture.at(124.505, Frame.arp())), "--json", "--connections=-")
                .out();

        assertThat(out).endsWith("'connections_created':500,'connections_open':50}\n");
        assertThat(out.lines().filter(line -> line.contains("'expired'"))).hasSize(450);
        assertThat(out.lines().filter(line -> line.contains("'end-of-input'"))).hasSize(50);
    }

    @Test
    void noCopyOfASynIsLostToAFullQueue() throws IOException {
        byte[] syn = Frame.tcp(HOST, SERVER).flags("S").payload(60_000).bytes();
        Pcap capture = new Pcap();
        for (int n = 0; n < 200; n++) {
            capture.at(0, syn);
        }

        assertThat(replay(file("syns", capture), "--json").out()).contains("'duplicated':200,");
    }

    @Test
    void aFrameWithNoPacketIsReceivedAndDropped() throws IOException {
        byte[] arp = HexFormat.of().parseHex("0000000100060200000000010000" + "08060001");

        assertThat(replay(file("cooked", new Pcap(Pcap.SLL).at(0, arp)), "--json")
                        .out())
                .startsWith("{'received':1,'sent':0,'dropped':1,'drops':{'no-packet':1},'fast_path':0,'slow_path':1,");
    }

    @Test
    void theKeyAndTheBypassChangeWhatHits() throws IOException {
        Frame moved = REQUEST.macs("02:00:00:00:00:07", "02:00:00:00:00:08");
        String capture = file("macs", new Pcap().at(0, REQUEST, moved, moved));

        assertThat(replay(capture, "--json").out()).contains("'fast_path':1,");
        assertThat(replay(capture, "--json", "--key=five-tuple").out()).contains("'fast_path':2,");
        assertThat(replay(capture, "--json", "--bypass").out()).contains("'fast_path':0,");
    }

    @Test
    void aTableOfConfirmedConnectionsRefusesTheNextConnection() {
        byte[] capture = new Pcap()
                .at(0, REQUEST, REPLY, REQUEST, Frame.udp("10.0.0.6:1", SERVER))
                .bytes();

        assertThat(Run.withInput(capture, "replay", "-", "--json", "--max-connections", "1")
                        .out())
                .contains("\"drops\":{\"table-full\":1}");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void aFrameStampedFarInTheFutureExpiresNothingAndStopsNoExpiry(int place) {
        Pcap capture = new Pcap();
        for (int i = 0; i < 2; i++) {
            if (i == place) {
                capture.at(86_400, Frame.udp("10.0.0.6:1", SERVER), Frame.udp("10.0.0.6:1", SERVER));
            }
            capture.at(i, i == 0 ? REQUEST : REPLY);
        }
        capture.at(200, Frame.udp("10.0.0.7:1", SERVER)).at(201, Frame.udp("10.0.0.7:1", SERVER));

        assertThat(Run.withInput(capture.bytes(), "replay", "-", "--json").out())
                .contains("\"sent\":6,", "\"connections_created\":3,", "\"connections_open\":1");
    }

    @Test
    void aCutIsReportedAfterTheFramesBeforeIt() throws IOException {
        String cut = file("cut", new Pcap().at(0, REQUEST, REPLY).cut());

        Run run = replay(cut, "--json");

        assertThat(run.status()).isEqualTo(1);
        assertThat(run.out()).startsWith("{'received':2,'sent':2,");
        assertThat(run.err()).startsWith("millrace: " + cut + ": ").hasLineCount(1);
    }

    @Test
    void aHeaderWithNoFramesIsAGoodCapture() throws IOException {
        Run run = replay(file("empty", new Pcap()));

        assertThat(run.status()).isZero();
        assertThat(run.out()).containsPattern("^Packets +0\n").doesNotContain("NaN", "Heaviest");
    }

    @Test
    void aBadInputLeavesTheOutputsAlone() throws IOException {
        String earlier = file("log", "an earlier run");

        Run run = replay(file("text", "This is no capture."), "--connections", earlier);

        assertThat(run.status()).isEqualTo(1);
        assertThat(run.out()).isEmpty();
        assertThat(Path.of(earlier)).hasContent("an earlier run");
    }

    @Test
    void anInputIsNotOverwrittenUnderAnotherName() throws IOException {
        Pcap capture = new Pcap().at(0, REQUEST);
        Path input = Path.of(file("input", capture));
        Path alias = Files.createLink(folder.resolve("alias"), input);

        Run run = replay(input.toString(), "--connections", alias.toString());

        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err()).contains("--connections would overwrite " + alias + ", which is an input");
        assertThat(input).hasBinaryContent(capture.bytes());
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aLogThatCannotBeWrittenIsAnError() {
        assertThat(replay(SAMPLE, "--connections", "/dev/full"))
                .isEqualTo(new Run(1, "", "millrace: /dev/full: no space left on device\n"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --json                             | name a capture
            a --out d                          | need --policy
            a --policy p                       | --inside PREFIX
            a --policy p --in lan=b            | either --in
            --policy p --in lan                | is not PORT=FILE
            --policy p --in a=- --in b=-       | only one input
            --policy p --inside 10.0.0.1/8 a   | host bits
            --policy p --in a=b --reload 1e9=q | seconds since the epoch
            a --key mac                        | neither full nor five-tuple
            a --max-connections 0              | --max-connections must be 1 to
            """)
    void badUsageNamesTheMistake(String flags, String mistake) {
        Run run = Run.of(("replay " + flags).split(" ", -1));

        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err()).hasLineCount(2).contains(mistake);
    }
}
