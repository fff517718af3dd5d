package io.millrace.engine.internal.datapath;

import io.millrace.engine.internal.plan.Holder;
import java.util.Arrays;

/** One worker's holders. There are one or two kinds, so a scan finds them. */
public final class Holders {
    final int worker;
    private Holder.Kind<?>[] kinds = new Holder.Kind<?>[0];
    private Holder[] holders = new Holder[0];

    public Holders(int worker) {
        this.worker = worker;
    }

    @SuppressWarnings("unchecked") // a kind is beside only what it made
    <H extends Holder> H of(Holder.Kind<H> kind) {
        for (int i = 0; i < kinds.length; i++) {
            if (kinds[i] == kind) {
                return (H) holders[i];
            }
        }
        H holder = kind.create(worker);
        kinds = Arrays.copyOf(kinds, kinds.length + 1);
        holders = Arrays.copyOf(holders, kinds.length);
        kinds[kinds.length - 1] = kind;
        holders[kinds.length - 1] = holder;
        return holder;
    }

    int release(long now, int limit, Holder.Resumer resumer) {
        int released = 0;
        for (Holder holder : holders) {
            released += holder.release(now, limit - released, resumer);
        }
        return released;
    }

    long nextDeadline() {
        long deadline = Long.MAX_VALUE;
        for (Holder holder : holders) {
            deadline = Math.min(deadline, holder.nextDeadline());
        }
        return deadline;
    }

    int size() {
        int size = 0;
        for (Holder holder : holders) {
            size += holder.size();
        }
        return size;
    }

    void clear() {
        for (Holder holder : holders) {
            holder.clear();
        }
    }
}
