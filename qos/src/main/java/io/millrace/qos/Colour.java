package io.millrace.qos;

/** What a meter makes of a packet. */
public enum Colour {
    /** Within the committed rate and burst. */
    GREEN,
    /** Beyond those, but within the excess burst or the peak rate. */
    YELLOW,
    /** Beyond both. It takes no tokens. */
    RED
}
