package io.millrace.ports.live;

import io.millrace.ports.LivePort;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Namespace;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Two silent hosts: {@code near} has the port under test, and {@code far} the other end of its cable. */
public final class Testbed implements AutoCloseable {
    static final String FAR_MAC = "02:00:00:00:00:09";
    static final String NEAR_MAC = "02:00:00:00:00:01";

    final Lab lab = new Lab();
    public final Namespace near = host("near");
    public final Namespace far = host("far");
    public final List<String> events = new CopyOnWriteArrayList<>();

    private final List<LivePort> ports = new CopyOnWriteArrayList<>();

    Namespace host(String role) {
        return lab.namespace(role).set("ipv6/conf/default/disable_ipv6", 1);
    }

    /** A veth pair with the same name at both ends. */
    public Testbed cable(String name) {
        return cable(name, 1);
    }

    Testbed cable(String name, int queues) {
        String sized = "numrxqueues %d numtxqueues %1$d".formatted(queues);
        near.ip("link add %s address %s %s up type veth peer name %1$s address %s %3$s netns %s"
                .formatted(name, NEAR_MAC, sized, FAR_MAC, far.name()));
        far.ip("link set " + name + " up");
        return this;
    }

    /** Opens a port of this kind on {@code eth0} near, whose other end is {@code eth0} far. */
    TestPort connect(String kind, int queues) throws Exception {
        if (kind.equals("packet") || kind.equals("xdp")) {
            return cable("eth0", queues).open(near, kind + ":eth0", queues);
        }
        TestPort tested = open(near, kind + ":eth0", queues);
        near.ip("link set eth0 netns " + far.name());
        far.ip("link set eth0 up" + (kind.equals("tap") ? " address " + FAR_MAC : ""));
        tested.await(LivePort::isUp);
        return tested;
    }

    /** Gives the far host 10.0.0.9, and a route to 10.0.0.1 that needs no ARP. */
    public void addressFarEnd() {
        far.ip("address add 10.0.0.9/24 dev eth0\nneighbour add 10.0.0.1 lladdr " + NEAR_MAC + " dev eth0");
    }

    TestPort open(Namespace host, String spec, int queues) throws Exception {
        return keep(InNamespace.call(host, () -> LivePort.open(spec, queues, events::add)));
    }

    TestPort standBy(String spec, int queues) throws Exception {
        return keep(InNamespace.call(near, () -> LivePort.standBy(spec, queues, events::add)));
    }

    public TestPort farEnd(String name) throws Exception {
        return keep(InNamespace.open(far, "packet:" + name, 1));
    }

    private TestPort keep(LivePort port) {
        ports.add(port);
        return new TestPort(port);
    }

    @Override
    public void close() {
        ports.stream()
                .map(port -> new Thread(port::close))
                .toList()
                .forEach(Thread::start); // the kernel takes its time over each
        ports.forEach(LivePort::close);
        lab.close();
    }
}
