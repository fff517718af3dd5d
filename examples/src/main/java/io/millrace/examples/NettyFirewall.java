package io.millrace.examples;

import io.millrace.engine.Engine;
import io.millrace.engine.Match;
import io.millrace.policy.Acl;
import io.millrace.policy.Snat;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.embedded.EmbeddedChannel;
import java.util.Queue;
import java.util.concurrent.TimeUnit;

/** Drives an {@link EngineHandler} through an embedded channel, whose clock moves only when told to. */
public final class NettyFirewall {
    private NettyFirewall() {}

    public static void main(String[] args) {
        Acl noMail = Acl.builder()
                .out(Acl.Action.REJECT, Match.any().proto("tcp").dstPort(25))
                .build();
        try (Engine engine = Engine.builder()
                .maxConnections(10_000)
                .uplink("wan")
                .port("lan", noMail, Snat.to("203.0.113.1"))
                .onConnectionEnd((connection, why) -> System.out.println(why.label() + ": " + connection.client()))
                .build()) {
            var channel = new EmbeddedChannel(new EngineHandler(engine, "wan", "lan"));
            channel.freezeTime();

            channel.writeOutbound(direct(channel, Frame.udp("10.0.0.5:40000", "198.51.100.7:53")));
            print("wan", channel.outboundMessages());

            channel.writeInbound(direct(channel, Frame.udp("198.51.100.7:53", "203.0.113.1:40000")));
            print("lan", channel.inboundMessages());

            channel.writeOutbound(direct(
                    channel, Frame.tcp("10.0.0.5:50000", "198.51.100.25:25").flags("S")));
            channel.runPendingTasks();
            print("lan", channel.inboundMessages()); // the engine's RST, by way of the timer

            channel.advanceTimeBy(3, TimeUnit.MINUTES);
            channel.runPendingTasks();
            channel.finishAndReleaseAll();
        }
    }

    private static ByteBuf direct(EmbeddedChannel channel, Frame frame) {
        return channel.alloc().directBuffer().writeBytes(frame.bytes());
    }

    private static void print(String port, Queue<Object> frames) {
        while (frames.poll() instanceof ByteBuf frame) {
            System.out.println(port + " gets " + Dissection.of(ByteBufUtil.getBytes(frame)));
            frame.release();
        }
    }
}
