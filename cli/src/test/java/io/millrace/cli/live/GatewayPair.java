package io.millrace.cli.live;

import io.millrace.cli.Main;
import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Namespace;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * A client behind two gateways, which the shipped keepalived configuration chooses between.
 *
 * <pre>
 *                    ┌─ eth0  first  eth1 ─┐
 * client ── switch ──┤     eth2 │ │ eth3   ├── the {@link Internet}
 *                    └─ eth0  second eth1 ─┘        eth2 is the sync link, and eth3 has VRRP
 * </pre>
 */
final class GatewayPair implements AutoCloseable {
    private static final Path DEPLOY = Path.of("..", "deploy").toAbsolutePath().normalize();

    /** Each reading starts a process, and the gateways need the cores. */
    private static final long POLL_NANOS = 100_000_000;

    /** One of the two machines. */
    final class Machine {
        final Namespace host;
        Child process;

        private final int number;
        private Child keepalived;

        Machine(int number) {
            this.number = number;
            host = Millrace.silenced(lab.namespace("gateway" + number));
        }

        /** Starts {@code millrace run}, and waits until it is ready. */
        Machine run(Object... more) {
            String line = "run --max-connections 8192 --port lan=packet:eth0 --port wan=packet:eth1 --metrics 9464"
                    + " --sync-listen 192.168.255.%d:7400 --sync-peer 192.168.255.%d:7400".formatted(number, 3 - number)
                    + " --policy %s --sync-key %s --state %s".formatted(policy, key, lab.path("state" + number));
            process = start(line, more).await("ready");
            return this;
        }

        Child start(String line, Object... more) {
            return host.startJava(
                    Main.class,
                    Millrace.FLAGS,
                    Stream.of(line.split(" "), more, new Object[] {"--control", control()})
                            .flatMap(Stream::of)
                            .toArray());
        }

        /** Only the addresses, the priority and the paths differ from what is shipped. */
        void startKeepalived() throws IOException {
            Path command = executable(
                    "millrace" + number,
                    "#!/bin/sh\nexec '%s/bin/java' -XX:TieredStopAtLevel=1 %s -cp '%s' %s \"$@\" --control '%s'\n"
                            .formatted(
                                    System.getProperty("java.home"),
                                    String.join(" ", Millrace.FLAGS),
                                    System.getProperty("java.class.path"),
                                    Main.class.getName(),
                                    control()));
            Path script = executable("vrrp" + number, Files.readString(DEPLOY.resolve("millrace-vrrp")));
            String configuration = Files.readString(DEPLOY.resolve("keepalived.conf"))
                    .replace("/opt/millrace/deploy/millrace-vrrp", script.toString())
                    .replace(
                            "/run/keepalived-millrace.fifo",
                            lab.path("fifo" + number).toString())
                    .replace("unicast_src_ip 192.168.254.1", "unicast_src_ip 192.168.254." + number)
                    .replace("    192.168.254.2", "    192.168.254." + (3 - number))
                    .replace("priority 150", "priority " + (200 - 50 * number));
            keepalived = host.start(
                    "env MILLRACE=" + command + " MILLRACE_BROKEN=" + lab.path("broken" + number)
                            + " keepalived --dont-fork --log-console --no-syslog --vrrp",
                    "--use-file=" + lab.write("keepalived" + number + ".conf", configuration),
                    "--pid=" + lab.path("keepalived" + number + ".pid"),
                    "--vrrp_pid=" + lab.path("vrrp" + number + ".pid"));
        }

        /** -1 if it does not answer. */
        double metric(String name) {
            Child curl = host.start("curl -q --silent --noproxy * http://127.0.0.1:9464/metrics");
            curl.exitStatus();
            return curl.out()
                    .lines()
                    .filter(line -> line.startsWith("millrace_" + name + " "))
                    .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)))
                    .findAny()
                    .orElse(-1);
        }

        Machine await(String metric, int value) {
            Patience.until(
                    () -> {
                        LockSupport.parkNanos(POLL_NANOS);
                        return metric(metric) == value;
                    },
                    () -> "%s %d from %s%n%s".formatted(metric, value, process, keepalived));
            return this;
        }

        /** Drops a share of what arrives on an interface, until the next call. */
        void lose(String device, int percent) {
            host.run("nft -f", lab.write("loss" + number, """
                    table ip %1$s
                    delete table ip %1$s
                    table ip %1$s {
                        chain input {
                            type filter hook input priority 0
                            iifname %1$s %2$s counter drop
                        }
                    }
                    """.formatted(
                            device, percent == 100 ? "" : "numgen random mod 100 < " + percent)));
        }

        private Path control() {
            return lab.path("control" + number);
        }
    }

    final Lab lab = new Lab();
    final Machine first = new Machine(1);
    final Machine second = new Machine(2);
    final Internet internet;
    final Applications client = new Applications(lab, lab.namespace("client"));
    final Child server;

    private final Path policy =
            lab.write("policy.yaml", Home.POLICY.formatted(WebServer.REJECTED_PORT, Home.POOL, Internet.ROUTER_MAC));
    private final Path key = lab.write("key", "5f1d0c0e7b9a4c2d8e3f6a1b0c9d8e7f\n");

    GatewayPair() throws IOException {
        Files.setPosixFilePermissions(key, PosixFilePermissions.fromString("rw-------"));
        internet = Internet.beyond(Millrace.silenced(lab.namespace("unused")), lab);
        server = WebServer.start(internet.server());
        client.host().ip("""
                link add br0 up type bridge
                address add %s/24 dev br0
                route add default via 10.0.0.1""".formatted(Home.CLIENT));
        first.host.cable("eth2", second.host, "eth2").cable("eth3", second.host, "eth3");
        for (Machine machine : List.of(first, second)) {
            String port = "gateway" + machine.number;
            client.host().cable(port, machine.host, "eth0").ip("link set " + port + " master br0");
            internet.router().cable(port, machine.host, "eth1").ip("link set " + port + " master near");
            machine.host.ip("address add 192.168.255.%d/24 dev eth2\naddress add 192.168.254.%1$d/24 dev eth3"
                    .formatted(machine.number));
        }
        server.await("listening");
    }

    @Override
    public void close() {
        lab.close();
    }

    private Path executable(String name, String text) throws IOException {
        return Files.setPosixFilePermissions(lab.write(name, text), PosixFilePermissions.fromString("rwx------"));
    }
}
