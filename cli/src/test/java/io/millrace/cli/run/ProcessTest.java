package io.millrace.cli.run;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.cli.Main;
import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Namespace;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The life of the process, between a client and a server. It has to find the client's MAC by itself. */
@Live(tools = "ping")
@Tag("slow")
class ProcessTest {
    private static final String SERVER = "203.0.113.254";
    private static final String POLICY = """
            uplink: wan
            ports:
              lan:
                layers:
                  - snat: {pool: 203.0.113.1}
                  - route: {mac: 02:00:00:00:00:01, gateway_mac: 02:00:00:00:00:fe, address: 10.0.0.1}
            """;

    private final Lab lab = new Lab();
    private final Namespace gateway = lab.namespace("gateway").set("ipv6/conf/default/disable_ipv6", 1);
    private final Namespace client = lab.namespace("client");
    private final Namespace server = lab.namespace("server");
    private final String state = " --state " + lab.path("state");

    @BeforeEach
    void cable() {
        lab.write("policy.yaml", POLICY);
        gateway.cable("lan0", client, "eth0").cable("wan0", server, "eth0");
        server.ip("link set eth0 address 02:00:00:00:00:fe\naddress add " + SERVER + "/24 dev eth0");
    }

    @AfterEach
    void removeTheNetwork() {
        lab.close();
    }

    @Test
    void signalsWorkThoughInheritedAsIgnoredAndAStopLeavesTheInterfacesAsTheyWere() {
        String before = gateway.run("ip -details link");
        Child process = run("--port lan=xdp:lan0 --port wan=packet:wan0").await("ready");
        configureClient();
        ping("10.0.0.1");
        ping(SERVER);

        lab.write("policy.yaml", POLICY + "  dmz: {owns: {dst: 10.1.0.0/16}}\n");
        process.signal("HUP").await("\"dmz\" has no interface; start with --port dmz=KIND:NAME (not reloaded");
        lab.write("policy.yaml", POLICY.replace("uplink: wan", "uplink: out"));
        process.signal("HUP").await("cannot change the uplink");
        ping(SERVER);
        lab.write("policy.yaml", POLICY.replace("203.0.113.1}", "203.0.113.2}"));
        process.signal("HUP").await("reloaded /");
        ping(SERVER);

        assertThat(server.run("ip neigh show 203.0.113.2")).contains("02:00:00:00:00:01");
        assertThat(gateway.run("grep THP_enabled /proc/" + process.pid() + "/status"))
                .endsWith("0\n");
        assertThat(process.signal("INT").succeed()).endsWith("stopped\n");
        assertThat(gateway.run("ip -details link")).isEqualTo(before);
    }

    @Test
    void aMissingInterfaceIsOneLineAndTheOthersAreLetGo() {
        String before = gateway.run("ip -details link");

        Child process = run("--port lan=xdp:lan0 --port wan=packet:absent0");

        assertThat(process.exitStatus()).isEqualTo(1);
        assertThat(process.err()).contains("absent0").hasLineCount(1);
        assertThat(process.out()).isEmpty();
        assertThat(gateway.run("ip -details link")).isEqualTo(before);
    }

    @Test
    void aNativeLibraryThatCannotBeLoadedIsOneLine() {
        Child process =
                start("--port lan=packet:lan0 --port wan=packet:wan0", "-Djna.nounpack=true", "-Djna.nosys=true");

        assertThat(process.exitStatus()).isEqualTo(1);
        assertThat(process.err()).contains("-Djna.tmpdir").hasLineCount(1);
    }

    @Test
    void aHostLearnsTheUplinksMtuAndAnAddressOfTheGatewaysOwnDrawsAWarning() {
        gateway.ip("link set wan0 mtu 1300\naddress add 203.0.113.1/32 dev lo");
        Child process = run("--port lan=packet:lan0 --port wan=packet:wan0").await("ready");
        configureClient();

        client.start("ping -n -c 1 -w 30 -M do -s 1400", SERVER).await("mtu = 1300");

        assertThat(process.err()).contains("warning: 203.0.113.1 is also this host's address on lo");
    }

    @Test
    void aTableThatIsTooSmallGrowsAtATakeoverAndAtAStartAndSavedConnectionsHaveNotEnded() throws IOException {
        String flags = "--port lan=packet:lan0 --port wan=xdp:wan0 --connections " + lab.path("log") + state;
        Child first = run(flags).await("ready");
        configureClient();
        for (int i = 0; i < 3; i++) {
            ping(SERVER);
        }

        Child second = start(flags + " --max-connections 1").await("ready");
        assertThat(first.succeed()).endsWith("stopped: handed over to a new process\n");
        assertThat(second.out()).contains("took over", "restored 3 connections\n");
        assertThat(second.err()).contains("than --max-connections 1, so the table has grown to 4");
        ping(SERVER);
        assertThat(second.signal("TERM").succeed()).contains("stopped: saved 4 connections");

        assertThat(start(flags + " --max-connections 2").await("ready").out()).contains("restored 4 connections\n");
        assertThat(Files.readString(lab.path("log"))).contains("10.0.0.5").doesNotContain("ended");
    }

    @Test
    void damagedStateIsSetAsideAndWhatIsWholeIsForwarded() throws IOException {
        String flags = "--port lan=packet:lan0 --port wan=packet:wan0" + state;
        Child first = run(flags).await("ready");
        configureClient();
        ping(SERVER);
        first.signal("TERM").succeed();
        Files.writeString(lab.path("state/index"), "torn");

        Child second = run(flags).await("ready");

        assertThat(second.out()).contains("restored 1 connection from damaged state");
        assertThat(second.err()).contains("index is not in Millrace's format", "set aside as index.damaged-1");
        assertThat(lab.path("state/index.damaged-1")).hasContent("torn");
        ping(SERVER);
    }

    @Test
    void aSecondProcessOnAnInterfaceIsRefusedUntilTheFirstIsGone() {
        String flags = "--port lan=packet:lan0 --port wan=packet:wan0";
        Child first = run(flags).await("ready");

        for (String rival : List.of(flags, "--port lan=tap:tap0 --port wan=xdp:wan0" + state)) {
            Child second = run(rival);
            assertThat(second.exitStatus()).isEqualTo(1);
            assertThat(second.err())
                    .contains("is in use by 'millrace run', pid " + first.pid())
                    .hasLineCount(1);
        }

        first.signal("KILL").exitStatus();
        run(flags + state).await("ready");
        assertThat(run(flags).await("take over with its --state").exitStatus()).isEqualTo(1);
    }

    @Test
    void aProcessThatHasSteppedAsideForwardsAgainWhenItsSuccessorHangs() throws IOException {
        String flags = "--port lan=xdp:lan0 --port wan=xdp:wan0" + state;
        Child first = run(flags).await("ready");
        configureClient();
        ping(SERVER);
        String lockFile = ":" + Files.getAttribute(lab.path("state/lock"), "unix:ino") + " ";

        // Frozen in turn, so that the request is there for the first, and the second never acts on the answer.
        first.signal("STOP");
        Child second = run(flags).await("until AF_XDP is free");
        Patience.until(
                () -> gateway.run("cat /proc/locks")
                        .lines()
                        .anyMatch(lock -> lock.contains(lockFile) && lock.contains(" " + second.pid() + " ")),
                () -> "a request from " + second);
        second.signal("STOP");
        first.signal("CONT").await("forwards on");

        ping(SERVER);
        second.close();
        ping(SERVER);
    }

    @Test
    void aTapDeviceOutlivesAnUpgradeAndGoesWithTheLastProcess() {
        String flags = "--port lan=tap:tap0 --port wan=packet:wan0" + state;
        Child first = run(flags).await("ready");
        gateway.ip("link set tap0 up\naddress add 10.0.0.5/24 dev tap0\nroute add default via 10.0.0.1");
        gateway.run("ping -n -c 1 -i 0.2 -w 30", SERVER);

        Child second = run(flags).await("ready");
        first.succeed();

        gateway.run("ping -n -c 1 -i 0.2 -w 30", SERVER);
        second.signal("TERM").succeed();
        assertThat(gateway.run("ip link")).doesNotContain("tap0");
    }

    @Test
    void withoutARouteLayerHostsFindEachOtherThroughAFilterAndANat() {
        lab.write("policy.yaml", """
                uplink: wan
                ports:
                  lan:
                    layers:
                      - acl: {in: [{deny: {}}]}
                      - snat: {match: {dst: 203.0.113.0/24}, pool: 203.0.113.1}
                      - snat: {match: {dst: "2001:db8::/64"}, pool: "2001:db8::1"}
                """);
        run("--workers 2 --port lan=packet:lan0 --port wan=xdp:wan0").await("ready");
        configureClient();
        client.ip("address add fd00::5/64 dev eth0\nroute add default via fd00::1");
        server.ip("address add 10.0.0.1/24 dev eth0\naddress add fd00::1/64 dev eth0");
        server.ip("address add 2001:db8::fe/64 dev eth0");

        List.of("10.0.0.1", "fd00::1", SERVER, "2001:db8::fe").forEach(this::ping);

        assertThat(server.run("ip neigh")).contains("203.0.113.1 dev eth0 lladdr", "2001:db8::1 dev eth0 lladdr");
        assertThat(server.start("ping -n -c 1 -W 0.2 fd00::5").exitStatus()).isEqualTo(1);
    }

    private void configureClient() {
        client.ip("address add 10.0.0.5/24 dev eth0\nroute add default via 10.0.0.1");
    }

    private void ping(String address) {
        client.run("ping -n -c 1 -i 0.2 -w 30", address);
    }

    private Child run(String flags) {
        return start(flags + " --max-connections 4096");
    }

    /** With SIGHUP and SIGINT ignored, as {@code nohup ... &} leaves them. */
    private Child start(String flags, String... jvmFlags) {
        List<Object> words = new ArrayList<>(List.of("trap '' HUP INT; exec \"$@\"", "sh"));
        words.add(Path.of(System.getProperty("java.home"), "bin", "java"));
        ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                .filter(flag -> flag.startsWith("--add-"))
                .forEach(words::add);
        words.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"));
        words.addAll(List.of(jvmFlags));
        words.addAll(List.of("-cp", System.getProperty("java.class.path"), Main.class.getName(), "run"));
        words.addAll(List.of("--policy", lab.path("policy.yaml"), "--control", lab.path("control")));
        words.addAll(List.of(flags.split(" ")));
        return gateway.start("sh -c", words.toArray());
    }
}
