package io.millrace.parser;

/** Which part of a datagram a packet holds. An IPv6 atomic fragment is {@link #WHOLE}. */
public enum Fragment {
    WHOLE,
    FIRST,
    LATER
}
