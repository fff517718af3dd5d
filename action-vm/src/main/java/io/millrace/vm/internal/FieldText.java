package io.millrace.vm.internal;

import io.millrace.parser.internal.Packet;
import io.millrace.vm.FieldRef;

/** Fields' values as microcode would write them. It allocates. */
public final class FieldText {
    private FieldText() {}

    /** Empty if the parsed packet lacks the field. */
    public static String of(Packet packet, FieldRef field) {
        FieldReader reader = new FieldReader();
        return reader.load(packet, Slot.of(field))
                ? Source.literal(reader.high, reader.low).text(field.field())
                : "";
    }
}
