package io.millrace.cli.policy;

import io.millrace.engine.AddressSet;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;

/** A file's named sets of addresses. They are frozen, since a file changes only by a reload. */
final class Sets {
    static final String SIGIL = "$";

    private final Map<String, AddressSet> byName = new LinkedHashMap<>();

    void declare(String name, Value members) {
        List<Value> items = members.isEmpty() ? List.of() : members.oneOrList();
        for (Value item : items) {
            if (item.text().startsWith(SIGIL)) {
                throw item.error("a set cannot name another; list both where they are used, as in [$a, $b]");
            }
        }
        AddressSet set = items.isEmpty() ? AddressSet.of(name) : members.asAll(texts -> AddressSet.of(name, texts));
        byName.put(name, set.frozen());
    }

    /** Reads one or a list of prefixes and {@code $names}, and passes the sets and the prefixes to a builder. */
    <T> T read(Value addresses, BiFunction<List<AddressSet>, String[], T> builder) {
        return addresses.asAll(texts -> {
            List<AddressSet> sets = new ArrayList<>();
            List<String> prefixes = new ArrayList<>();
            for (String text : texts) {
                if (text.startsWith(SIGIL) || (byName.containsKey(text) && !text.contains("."))) {
                    sets.add(named(text));
                } else {
                    prefixes.add(text);
                }
            }
            return builder.apply(sets, prefixes.toArray(String[]::new));
        });
    }

    private AddressSet named(String reference) {
        if (!reference.startsWith(SIGIL)) {
            throw new IllegalArgumentException("write " + SIGIL + reference + " for the set of that name");
        }
        String name = reference.substring(SIGIL.length());
        AddressSet set = byName.get(name);
        if (set == null) {
            throw new IllegalArgumentException("no set is named " + MessageText.quote(name)
                    + (byName.isEmpty()
                            ? "; list it under 'sets' at the top level"
                            : MessageText.advice(name, byName.keySet())));
        }
        return set;
    }
}
