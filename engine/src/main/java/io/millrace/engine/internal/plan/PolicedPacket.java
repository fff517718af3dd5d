package io.millrace.engine.internal.plan;

import io.millrace.engine.Action;

/** What compiled code tells a policer. It holds values and no address, so a policer that keeps it can do no harm. Reused. */
public final class PolicedPacket implements Action.PacketInfo {
    private final int worker;
    private int ipVersion;
    private int ipBytes;
    private long srcHigh;
    private long srcLow;
    private long key;
    private long connection;
    private long nowNanos;

    public PolicedPacket(int worker) {
        this.worker = worker;
    }

    public PolicedPacket set(
            int ipVersion, int ipBytes, long srcHigh, long srcLow, long key, long connection, long nowNanos) {
        this.ipVersion = ipVersion;
        this.ipBytes = ipBytes;
        this.srcHigh = srcHigh;
        this.srcLow = srcLow;
        this.key = key;
        this.connection = connection;
        this.nowNanos = nowNanos;
        return this;
    }

    @Override
    public int ipVersion() {
        return ipVersion;
    }

    @Override
    public int ipBytes() {
        return ipBytes;
    }

    @Override
    public long srcHigh() {
        return srcHigh;
    }

    @Override
    public long srcLow() {
        return srcLow;
    }

    @Override
    public long key() {
        return key;
    }

    @Override
    public long connection() {
        return connection;
    }

    @Override
    public long nowNanos() {
        return nowNanos;
    }

    @Override
    public int worker() {
        return worker;
    }
}
