package io.millrace.engine.internal.match;

/** What a rule needs to know beside a packet's headers. */
public interface MatchContext {
    /** For a packet that no port has sent, and whose answer nothing will remember. */
    MatchContext NONE = () -> "";

    /** The name of the port that the packet is from. */
    String sender();

    /** Called before a set that may change is asked about an address. */
    default void willRead(PrefixSet set, int version, long high, long low) {}
}
