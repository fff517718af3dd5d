package io.millrace.qos;

import io.millrace.hash.internal.Arena;
import io.millrace.hash.internal.Memory;
import io.millrace.qos.internal.Marker;
import io.millrace.qos.internal.Pacer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A {@link PacketShaper}'s profiles and buckets. The low half of a flow's name is its number. */
final class NumberedFlows implements Pacer {
    final ShapingProfile[] profiles;

    private final @Nullable Marker port;
    private final long portState;
    private final long spareState;
    private final long flowStates;

    NumberedFlows(Arena arena, int count, ShapingProfile profile, @Nullable Marker port) {
        this.port = port;
        profiles = new ShapingProfile[count];
        Arrays.fill(profiles, profile);
        portState = arena.reserveZeroed((count + 2L) * Marker.STATE_BYTES);
        spareState = portState + Marker.STATE_BYTES;
        flowStates = spareState + Marker.STATE_BYTES;
    }

    void setProfile(int flow, ShapingProfile profile) {
        Marker old = profiles[flow].marker;
        if (!old.equals(profile.marker)) {
            Memory.copy(state(flow), spareState, Marker.STATE_BYTES);
            Memory.fill(state(flow), Marker.STATE_BYTES, 0);
            profile.marker.inherit(state(flow), old, spareState);
        }
        profiles[flow] = profile;
    }

    boolean canEverPass(int flow, int ipBytes) {
        return ipBytes <= profiles[flow].marker.committed.burstBytes
                && (port == null || ipBytes <= port.committed.burstBytes);
    }

    @Override
    public boolean tryTake(long high, long flow, int ipBytes, long now) {
        return (port == null || port.holds(portState, ipBytes, now))
                && profiles[(int) flow].marker.tryGreen(state(flow), ipBytes, now)
                && (port == null || port.tryGreen(portState, ipBytes, now));
    }

    @Override
    public long reserveFlow(long high, long flow, int ipBytes, long now) {
        return profiles[(int) flow].marker.reserve(state(flow), ipBytes, now);
    }

    @Override
    public long reservePort(int ipBytes, long now) {
        return port == null ? now : port.reserve(portState, ipBytes, now);
    }

    private long state(long flow) {
        return flowStates + flow * Marker.STATE_BYTES;
    }
}
