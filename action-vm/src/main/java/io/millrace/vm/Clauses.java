package io.millrace.vm;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The rest of a line as pairs of a keyword and its value, in any order. */
final class Clauses {
    private static final int MAX_CLAUSES = 128;

    private final Map<String, List<String>> values = new HashMap<>();

    Clauses(Words words, String... keywords) {
        for (int count = 0; words.hasNext() && count < MAX_CLAUSES; count++) {
            String keyword = Names.find("keyword", words.next("a keyword"), List.of(keywords), Function.identity());
            values.computeIfAbsent(keyword, absent -> new ArrayList<>()).add(words.next("a value"));
        }
    }

    List<String> all(String keyword) {
        return values.getOrDefault(keyword, List.of());
    }

    @Nullable
    String optional(String keyword) {
        List<String> given = all(keyword);
        if (given.size() > 1) {
            throw new IllegalArgumentException("'" + keyword + "' is given twice; remove one");
        }
        return given.isEmpty() ? null : given.get(0);
    }

    String required(String keyword) {
        String value = optional(keyword);
        if (value == null) {
            throw new IllegalArgumentException("'" + keyword + "' is missing; add it and its value");
        }
        return value;
    }
}
