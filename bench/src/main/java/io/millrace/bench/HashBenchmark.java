package io.millrace.bench;

import io.millrace.hash.Checksum;
import io.millrace.hash.Toeplitz;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import org.agrona.concurrent.UnsafeBuffer;
import org.openjdk.jmh.annotations.Benchmark;

/** Toeplitz over RSS's inputs, and checksums. */
public class HashBenchmark extends Defaults {
    private final Toeplitz toeplitz = Toeplitz.random(36, new SplittableRandom(1));
    private final UnsafeBuffer input = new UnsafeBuffer(ByteBuffer.allocateDirect(1500));
    private int checksum = 0xdd2f;
    private int address;

    public HashBenchmark() {
        byte[] noise = new byte[input.capacity()];
        new SplittableRandom(2).nextBytes(noise);
        input.putBytes(0, noise);
    }

    @Benchmark
    public int toeplitzIpv4() {
        return toeplitz.hash(input, 0, 12);
    }

    @Benchmark
    public int toeplitzIpv6() {
        return toeplitz.hash(input, 0, 36);
    }

    @Benchmark
    public int checksum1500() {
        return Checksum.of(input, 0, 1500);
    }

    @Benchmark
    public int checksumUpdate() {
        checksum = Checksum.update32(checksum, address, ++address);
        return checksum;
    }
}
