package io.millrace.cli.live;

import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Namespace;
import java.nio.file.Path;
import java.util.stream.Stream;

/**
 * One client behind a NAT gateway.
 *
 * <pre>
 * client 10.0.0.5 ── lan0 Millrace wan0 ── the {@link Internet}
 * </pre>
 */
final class Home implements AutoCloseable {
    static final String CLIENT = "10.0.0.5";
    static final String POOL = "203.0.113.1";

    /** Strict, so that TCP windows too must survive whatever a test does. */
    static final String POLICY = """
            uplink: wan
            ports:
              lan:
                tcp: strict
                layers:
                  - acl:
                      out: [{reject: {proto: tcp, dst_port: %d}}]
                      in: [{deny: {}}]
                  - snat: {pool: %s, ports: 20000-29999}
                  - route: {address: 10.0.0.1, mac: "02:00:00:00:00:01", gateway_mac: "%s"}
            """;

    final Lab lab = new Lab();
    final Namespace gateway = Millrace.silenced(lab.namespace("gateway"));
    final Internet internet = Internet.beyond(gateway, lab);
    final Child server = WebServer.start(internet.server());
    final Applications client = new Applications(lab, lab.namespace("client"));
    final Millrace millrace = new Millrace(lab, gateway);
    final Path policy = rejectPort(WebServer.REJECTED_PORT);

    Home() {
        client.host()
                .cable("eth0", gateway, "lan0")
                .ip("address add " + CLIENT + "/24 dev eth0\nroute add default via 10.0.0.1");
    }

    /** Starts a gateway, and waits until a page can be fetched through it. */
    Child open(String options, Object... more) {
        Child process = start(options, more).await("ready");
        server.await("listening");
        return process;
    }

    Child start(String options, Object... more) {
        return millrace.run(
                options,
                Stream.concat(Stream.of(more), Stream.of("--policy", policy)).toArray());
    }

    /** Writes the policy file. */
    Path rejectPort(int port) {
        return lab.write("policy.yaml", POLICY.formatted(port, POOL, Internet.ROUTER_MAC));
    }

    /** curl's status for a page from one of the server's ports. */
    int fetchFrom(int port) {
        return client.curl(Internet.SERVER_V4, port, "/who").exitStatus();
    }

    @Override
    public void close() {
        lab.close();
    }
}
