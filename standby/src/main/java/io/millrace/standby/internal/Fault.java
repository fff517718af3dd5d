package io.millrace.standby.internal;

import java.util.Locale;

/** Why something that arrived was ignored, or why the stream had to start again. */
public enum Fault {
    WRONG_KEY("the peer has another key; give both sides the same"),
    FOREIGN("something that is not the peer sends to this side's address"),
    OWN("this side hears itself; give the other side's address as the peer's"),
    CUT("a message from the peer was cut short"),
    FORMAT("the peer is of a release that has no format in common with this one; upgrade the older"),
    FORGED("a message was changed on its way"),
    REPLAYED("a message came a second time"),
    /** Of a session that has ended, which is usual just after one has. */
    STALE(""),
    GAP("a message from the peer is missing, so the copy starts again"),
    MALFORMED("the peer sent a message that makes no sense"),
    TRANSPORT("the transport failed"),
    INTERNAL("an internal error made the copy start again");

    final String advice;

    Fault(String advice) {
        this.advice = advice;
    }

    String label() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
