package io.millrace.engine.internal.conntrack;

/** What a connection that is not new has behind it: its times, counts and TCP state. */
public interface History {
    /** No packet can reach the record or its flows. */
    void writeTo(Connections table, int index);

    boolean isConfirmed();

    /** Gives a record, not yet published, the history of the one that it replaces. */
    static void inherit(Connections table, int index, Connections old, int from) {
        long connection = table.record(index);
        long original = old.record(from);
        ConnectionRecord.inherit(connection, original);
        FlowRecord.inherit(table.flow(connection, false), old.flow(original, false));
        FlowRecord.inherit(table.flow(connection, true), old.flow(original, true));
        table.extras.inherit(index, old, from);
    }
}
