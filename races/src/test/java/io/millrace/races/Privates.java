package io.millrace.races;

import java.lang.reflect.Field;

/** Reads what a public class keeps to itself. */
final class Privates {
    private Privates() {}

    static <T> T field(Object owner, String name, Class<T> type) {
        try {
            Field field = owner.getClass().getDeclaredField(name);
            field.setAccessible(true);
            return type.cast(field.get(owner));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(e.getMessage(), e);
        }
    }
}
