package io.millrace.examples;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.millrace.engine.Engine;
import io.millrace.engine.Port;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.Verdict;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.util.concurrent.Future;
import java.nio.ByteBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Puts an engine in a pipeline whose messages are frames, one to a {@link ByteBuf}. The channel is the uplink, and the
 * handlers after this one are the port. A channel stays on one event loop, so each handler has one worker.
 */
@SuppressWarnings("FutureReturnValueIgnored") // a promise carries each write's result
public final class EngineHandler extends ChannelDuplexHandler {
    private final Worker worker;
    private final Port uplink;
    private final Port port;
    private final Burst polled = new Burst();
    private @Nullable Future<?> timer;
    private long timerDeadline = Long.MAX_VALUE;

    public EngineHandler(Engine engine, String uplinkName, String portName) {
        uplink = engine.port(uplinkName);
        port = engine.port(portName);
        worker = engine.newWorker();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object frame) {
        process(context, uplink, (ByteBuf) frame, context.voidPromise());
    }

    @Override
    public void write(ChannelHandlerContext context, Object frame, ChannelPromise promise) {
        process(context, port, (ByteBuf) frame, promise);
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        cancelTimer();
        worker.close();
    }

    /** A direct buffer is edited where it lies, and what precedes its reader index is its headroom. */
    private void process(ChannelHandlerContext context, Port from, ByteBuf frame, ChannelPromise promise) {
        ByteBuffer view = frame.nioBuffer(0, frame.writerIndex()).position(frame.readerIndex());
        Verdict verdict = worker.process(from, view, now(context));
        setTimer(context);
        if (verdict == Verdict.FORWARD) {
            send(context, worker.lastEgress().id(), frame.setIndex(view.position(), view.limit()), promise);
        } else {
            frame.release(); // the engine keeps nothing of ours, even of a packet that it holds
            promise.trySuccess();
        }
    }

    private void send(ChannelHandlerContext context, int egress, ByteBuf frame, ChannelPromise promise) {
        if (egress == uplink.id()) {
            context.write(frame, promise);
        } else {
            context.fireChannelRead(frame);
            promise.trySuccess();
        }
    }

    /** The engine has no thread, so it says when it next wants ours. */
    private void setTimer(ChannelHandlerContext context) {
        long deadline = worker.nextDeadline();
        if (deadline < timerDeadline) {
            cancelTimer();
            long now = now(context);
            timer = context.executor().schedule(() -> poll(context), Math.max(deadline, now) - now, NANOSECONDS);
            timerDeadline = deadline;
        }
    }

    private void poll(ChannelHandlerContext context) {
        timerDeadline = Long.MAX_VALUE;
        worker.poll(polled.clear(), now(context));
        setTimer(context);
        for (int i = 0; i < polled.size(); i++) {
            int length = polled.length(i);
            ByteBuf frame = context.alloc().directBuffer(length).writerIndex(length);
            polled.copyTo(i, new UnsafeBuffer(frame.nioBuffer()), 0);
            send(context, polled.egress(i), frame, context.voidPromise());
        }
        context.flush();
    }

    private void cancelTimer() {
        if (timer != null) {
            timer.cancel(false);
        }
    }

    private static long now(ChannelHandlerContext context) {
        return context.executor().ticker().nanoTime();
    }
}
