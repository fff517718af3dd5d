package io.millrace.policy.internal.link;

import io.millrace.engine.Match;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The outermost VLAN ids that a match allows, whatever else it asks of a packet. Immutable. */
public final class Vlans {
    public static final int UNTAGGED = -1;
    public static final Vlans ANY = new Vlans(null);

    private static final int LAST_ID = 0xfff;

    private final @Nullable BitSet ids;

    private Vlans(@Nullable BitSet ids) {
        this.ids = ids;
    }

    static Vlans allowedBy(Match rule) {
        if (!Match.any().vlan("0-" + LAST_ID).covers(rule)) {
            return ANY;
        }
        BitSet ids = new BitSet();
        search(rule, 0, LAST_ID / 2, ids);
        search(rule, LAST_ID / 2 + 1, LAST_ID, ids);
        return new Vlans(ids);
    }

    public boolean allows(int id) {
        return ids == null || (id != UNTAGGED && ids.get(id));
    }

    /** The ids that were named, or else only {@link #UNTAGGED}. */
    public List<Integer> named() {
        return ids == null ? List.of(UNTAGGED) : ids.stream().boxed().toList();
    }

    /** A rule allows some id of a range unless the ids outside that range cover it. */
    private static void search(Match rule, int first, int last, BitSet found) {
        List<String> outside = new ArrayList<>();
        if (first > 0) {
            outside.add("0-" + (first - 1));
        }
        if (last < LAST_ID) {
            outside.add((last + 1) + "-" + LAST_ID);
        }
        if (Match.any().vlan(outside.toArray(String[]::new)).covers(rule)) {
            return;
        }
        if (first == last) {
            found.set(first);
        } else {
            int middle = (first + last) / 2;
            search(rule, first, middle, found);
            search(rule, middle + 1, last, found);
        }
    }
}
