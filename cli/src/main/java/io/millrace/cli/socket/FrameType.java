package io.millrace.cli.socket;

/**
 * The kinds of frame in an answer. A frame is its kind's letter, a length of four bytes, and that many bytes. An answer
 * ends with one of the last four kinds.
 */
final class FrameType {
    static final int OUTPUT = 'o';
    static final int NOTE = 'n';
    static final int DONE = 'd';
    static final int BAD_INPUT = 'i';
    static final int BAD_USAGE = 'u';
    static final int INTERNAL_ERROR = 'e';

    static final int HEADER_BYTES = 1 + Integer.BYTES;
    /** Larger than any pcapng block of a trace, so that an interrupted client has written only whole blocks. */
    static final int MAX_BYTES = 1 << 20;

    private FrameType() {}
}
