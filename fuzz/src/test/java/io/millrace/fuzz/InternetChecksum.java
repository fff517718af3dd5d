package io.millrace.fuzz;

/** RFC 1071, for the generators, which must not lean on the code that they test. */
public final class InternetChecksum {
    private InternetChecksum() {}

    public static int sum(byte[] bytes, int at, int length) {
        int sum = length % 2 == 0 ? 0 : (bytes[at + length - 1] & 0xff) << 8;
        for (int i = at; i < at + length - 1; i += 2) {
            sum += (bytes[i] & 0xff) << 8 | bytes[i + 1] & 0xff;
        }
        return sum;
    }

    public static char of(int sum) {
        int folded = (sum & 0xffff) + (sum >>> 16);
        return (char) ~(folded + (folded >>> 16));
    }
}
