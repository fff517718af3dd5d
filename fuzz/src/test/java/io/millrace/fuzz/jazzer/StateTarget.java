package io.millrace.fuzz.jazzer;

import io.millrace.cli.policy.Policy;
import io.millrace.cli.policy.PolicyFile;
import io.millrace.engine.Port;
import io.millrace.store.ConnectionStore;
import io.millrace.store.Migration;
import io.millrace.store.Restoration;
import io.millrace.store.StateException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * A migration stream, or damage to a state directory. Either is refused in one line and restores nothing, or restores as
 * many connections as it says. Those then carry traffic and expire, and a stream's can be exported and imported again.
 * An owner starts on any damage that a reader refuses, and leaves a directory that is whole.
 */
final class StateTarget implements Target {
    /** An input starts with this and goes on as {@link SavedState#damage} reads it; else it is a port and a stream. */
    private static final int DIRECTORY = 0x44495221;

    private final List<List<Arrival>> conversations = Conversations.all();
    private final Policy policy;
    private final Rig rig;
    private final SavedState saved;

    StateTarget(Path folder) throws IOException {
        policy = PolicyFile.read(Samples.EVERY_LAYER, "policy");
        rig = new Rig(Samples.engine(policy), 0);
        try (var owner = new Rig(Samples.engine(policy), 0)) {
            conversations.forEach(arrivals -> arrivals.forEach(owner::process));
            saved = new SavedState(owner.engine, folder);
        }
    }

    @Override
    public List<byte[]> seeds() throws IOException {
        List<byte[]> seeds = new ArrayList<>();
        for (List<Arrival> conversation : conversations) {
            conversation.stream().limit(3).forEach(rig::process);
            int port = Math.max(1, conversation.get(0).port());
            byte[] stream = export(port(port));
            seeds.add(ByteBuffer.allocate(1 + stream.length)
                    .put((byte) port)
                    .put(stream)
                    .array());
            rig.rest();
        }
        for (byte kind = 0; kind < 2; kind++) {
            seeds.add(ByteBuffer.allocate(9).putInt(DIRECTORY).put(kind).array());
        }
        seeds.add(ByteBuffer.allocate(9) // a bit of the index's generation
                .putInt(DIRECTORY)
                .put(new byte[] {0, 0, 0, 12, 1})
                .array());
        return seeds;
    }

    @Override
    public boolean check(byte[] input) throws IOException {
        ByteBuffer bytes = ByteBuffer.wrap(input);
        if (input.length > Integer.BYTES && bytes.getInt(0) == DIRECTORY) {
            return load(saved.damage(bytes.position(Integer.BYTES)));
        }
        if (input.length == 0) {
            return false;
        }
        int port = Math.max(1, Math.floorMod(bytes.get(), Conversations.PORTS.size()));
        byte[] stream = new byte[bytes.remaining()];
        bytes.get(stream);
        if (input[0] >= 0) { // mostly, or no mutation would get past the checksums
            Seals.mendStream(stream);
        }
        return migrate(port, stream);
    }

    @Override
    public void close() {
        rig.close();
    }

    private boolean migrate(int port, byte[] stream) throws IOException {
        long restored;
        try {
            restored = imported(port(port), stream).restored();
        } catch (StateException e) {
            requireClean(e, rig);
            return false;
        }
        Checks.same(restored, open(rig), "the number of connections");
        byte[] again = export(port(port));
        long ofThePort = port(port).connections();
        carryOn(rig, port);
        Checks.same(new Restoration(ofThePort, Map.of()), imported(port(port), again), "a second import");
        rig.rest();
        return restored > 0;
    }

    private boolean load(Path directory) throws IOException {
        try (var fresh = new Rig(Samples.engine(policy), 0)) {
            long restored;
            try {
                restored = ConnectionStore.builder(fresh.engine, directory)
                        .epochClock(() -> 0)
                        .load()
                        .restored();
            } catch (StateException e) {
                requireClean(e, fresh);
                return !String.valueOf(e.getMessage()).contains("newer than") && salvage(directory, fresh);
            }
            Checks.same(restored, open(fresh), "the number of connections");
            carryOn(fresh, 1);
            return restored > 0;
        }
    }

    private boolean salvage(Path directory, Rig owner) throws IOException {
        Restoration found;
        try (var store = ConnectionStore.builder(owner.engine, directory)
                .epochClock(() -> 0)
                .onError(damage -> Checks.oneLine(damage.getMessage()))
                .open()) {
            found = store.restoration();
        } catch (StateException e) {
            requireClean(e, owner);
            Checks.same(true, String.valueOf(e.getMessage()).contains("newer than"), "a refusal for a newer format");
            return false;
        }
        Checks.same(false, found.damage().isEmpty(), "a report without the damage");
        Checks.same(found.restored(), open(owner), "the number of connections");
        Checks.same(true, ConnectionStore.savedAt(directory).isPresent(), "a whole state after a salvage");
        carryOn(owner, 1);
        return found.restored() > 0;
    }

    /** Sends what the seeds' connections would get next, and lets them expire. */
    private void carryOn(Rig target, int port) {
        for (List<Arrival> conversation : conversations) {
            if (conversation.get(0).port() == port) {
                conversation.stream().skip(2).forEach(target::process);
            }
        }
        target.rest();
    }

    private Port port(int number) {
        return rig.engine.port(Conversations.PORTS.get(number));
    }

    private byte[] export(Port port) throws IOException {
        var out = new ByteArrayOutputStream();
        Migration.exportPausedPort(rig.engine, port, out, rig.now);
        return out.toByteArray();
    }

    private Restoration imported(Port port, byte[] stream) throws IOException {
        return Migration.importPort(rig.engine, port, new ByteArrayInputStream(stream), rig.now);
    }

    private static void requireClean(StateException refusal, Rig target) {
        Checks.oneLine(refusal.getMessage());
        Checks.same(0L, open(target), "the number of connections after a refusal");
    }

    private static long open(Rig target) {
        return target.engine.counters().connectionsOpen();
    }
}
