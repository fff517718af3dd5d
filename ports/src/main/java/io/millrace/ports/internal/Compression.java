package io.millrace.ports.internal;

import java.io.IOException;
import java.nio.ByteOrder;

/** Recognises compression formats that the JDK cannot expand, so that the error message can name the format. */
final class Compression {
    private Compression() {}

    /** Throws if the input starts with one of these formats' magic numbers. The input must have at least four bytes. */
    static void refuse(Input input) throws IOException {
        input.order(ByteOrder.LITTLE_ENDIAN);
        int magic = input.i32(0);
        if (magic == 0xfd2fb528 || magic >>> 4 == 0x184d2a5) { // RFC 8878, 3.1.1; pzstd starts with a skippable frame
            throw refusal("zstd");
        }
        if (magic == 0x184d2204 || magic == 0x184c2102) { // the second is the legacy frame of lz4 -l
            throw refusal("lz4");
        }
        if (magic == 0x587a37fd) {
            throw refusal("xz");
        }
        if ((magic & 0xffffff) == 0x685a42 && magic >>> 24 >= '1' && magic >>> 24 <= '9') { // "BZh" and the block size
            throw refusal("bzip2");
        }
    }

    private static IOException refusal(String tool) {
        return new IOException(
                "is compressed with %s, and only gzip is read; expand it first, or pipe it through '%s -dc'"
                        .formatted(tool, tool));
    }
}
