package io.millrace.cli.policy;

import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;

/** A mapping whose keys are all known. */
final class Settings {
    private final Value whole;
    private final List<Value> entries;

    Settings(Value whole, List<Value> entries, List<String> keys) {
        this.whole = whole;
        this.entries = entries;
        for (Value entry : entries) {
            if (!keys.contains(entry.name())) {
                throw unknown(entry, keys);
            }
        }
    }

    Value required(String key) {
        return required(key, "'" + key + "'");
    }

    /** {@code what} is how a refusal names the key, and any that may stand in its place. */
    Value required(String key, String what) {
        return optional(key).orElseThrow(() -> whole.error(MessageText.shorten(whole.name()) + " needs " + what));
    }

    Optional<Value> optional(String key) {
        return entries.stream().filter(entry -> entry.name().equals(key)).findFirst();
    }

    /** The items of a list that may be left out. */
    List<Value> list(String key) {
        return optional(key).map(Value::list).orElse(List.of());
    }

    /** Calls an immutable builder's setter if the key is there, and gives a refusal that key's line. */
    <T> T apply(T target, String key, BiFunction<T, Value, T> setter) {
        return optional(key)
                .map(value -> value.build(() -> setter.apply(target, value)))
                .orElse(target);
    }

    private PolicyLineException unknown(Value entry, List<String> keys) {
        String key = entry.name();
        // In {dst_port: 22, 80} and {dst_port:22}, YAML sees a key with no value.
        String advice = MessageText.advice(key, keys);
        if (entry.isEmpty() && key.matches("[0-9].*")) {
            advice = "; several values go in brackets, as in [22, 80]";
        } else if (entry.isEmpty() && key.contains(":")) {
            advice = "; put a space after the colon";
        }
        return new PolicyLineException(
                entry.line(),
                "unknown key " + MessageText.quote(key) + " in " + MessageText.shorten(whole.name()) + advice);
    }
}
