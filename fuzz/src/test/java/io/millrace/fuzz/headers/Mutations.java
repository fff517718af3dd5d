package io.millrace.fuzz.headers;

import java.util.Arrays;
import java.util.List;
import java.util.random.RandomGenerator;

/** Damage, aimed at the bytes that steer a parser: types, lengths, flags and where headers end. */
final class Mutations {
    private static final int[] TELLING_BYTES = {
        0, 1, 4, 6, 8, 17, 41, 43, 44, 47, 58, 60, 132, 0x20, 0x45, 0x4f, 0x60, 0x81, 0x86, 0xdd, 0xff
    };

    private Mutations() {}

    /** A copy with one to three changes. */
    static byte[] of(byte[] sound, List<Written> groups, RandomGenerator random) {
        byte[] frame = sound.clone();
        for (int changes = 1 + random.nextInt(3); changes > 0 && frame.length > 0; changes--) {
            int at = Math.min(aim(groups, frame.length, random), frame.length - 1);
            switch (random.nextInt(8)) {
                case 0, 1 -> frame[at] ^= (byte) (1 << random.nextInt(8));
                case 2, 3 -> frame[at] = (byte) TELLING_BYTES[random.nextInt(TELLING_BYTES.length)];
                case 4 -> frame[at] += (byte) (random.nextInt(17) - 8);
                case 5 -> Arrays.fill(frame, at, Math.min(at + 2, frame.length), (byte) -random.nextInt(2));
                case 6 -> frame = Arrays.copyOf(frame, at);
                default -> frame = spliced(frame, at, Math.max(0, at + random.nextInt(17) - 8));
            }
        }
        return frame;
    }

    private static int aim(List<Written> groups, int length, RandomGenerator random) {
        Written group = groups.get(random.nextInt(groups.size()));
        int at = switch (random.nextInt(4)) {
            case 0 -> group.ipAt - 2 + random.nextInt(12);
            case 1 -> group.transportAt < 0 ? -1 : group.transportAt + random.nextInt(14);
            case 2 -> group.tunnelAt < 0 ? -1 : group.tunnelAt + random.nextInt(4);
            default -> -1;
        };
        return at < 0 ? random.nextInt(length) : at;
    }

    /** Leaves out some bytes, or repeats them. */
    private static byte[] spliced(byte[] frame, int headEnd, int tailStart) {
        int tailBytes = Math.max(0, frame.length - tailStart);
        byte[] result = Arrays.copyOf(frame, headEnd + tailBytes);
        System.arraycopy(frame, frame.length - tailBytes, result, headEnd, tailBytes);
        return result;
    }
}
