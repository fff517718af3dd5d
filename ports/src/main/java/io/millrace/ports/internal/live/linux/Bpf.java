package io.millrace.ports.internal.live.linux;

import static io.millrace.ports.internal.live.linux.SystemException.check;
import static java.nio.charset.StandardCharsets.US_ASCII;

import io.millrace.hash.internal.Scratch;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** The commands of bpf(2) that an {@code xdp} port needs. Each builds its member of {@code union bpf_attr}, in linux/bpf.h. */
public final class Bpf {
    private static final int MAP_CREATE = 0;
    private static final int MAP_UPDATE_ELEM = 2;
    private static final int MAP_DELETE_ELEM = 3;
    private static final int PROG_LOAD = 5;
    private static final int OBJ_GET_INFO_BY_FD = 15;
    private static final int LINK_CREATE = 28;
    private static final int MAP_TYPE_XSKMAP = 17;
    private static final int PROG_TYPE_SCHED_CLS = 3;
    private static final int PROG_TYPE_XDP = 6;
    private static final int ATTACH_XDP = 37;
    private static final int ATTACH_TCX_INGRESS = 46;
    private static final int XDP_FLAGS_DRV_MODE = 4;
    private static final byte[] NAME = "millrace".getBytes(US_ASCII);
    private static final byte[] LICENCE = "Apache-2.0".getBytes(US_ASCII);

    private Bpf() {}

    /** A map from a receive queue to its AF_XDP socket. */
    public static Fd socketMap(int queues) throws SystemException {
        return new Fd(call(MAP_CREATE, Struct.ofInts(MAP_TYPE_XSKMAP, Integer.BYTES, Integer.BYTES, queues)));
    }

    public static void put(Fd map, int key, int value) throws SystemException {
        var pair = new Scratch(2 * Integer.BYTES);
        bytesOf(pair).putInt(key).putInt(value);
        ByteBuffer update =
                Struct.of(32).putLong(map.number).putLong(pair.address).putLong(pair.address + Integer.BYTES);
        call(MAP_UPDATE_ELEM, update);
        Reference.reachabilityFence(pair);
    }

    public static void remove(Fd map, int key) throws SystemException {
        var memory = new Scratch(Integer.BYTES);
        bytesOf(memory).putInt(key);
        call(MAP_DELETE_ELEM, Struct.of(16).putLong(map.number).putLong(memory.address));
        Reference.reachabilityFence(memory);
    }

    public static Fd loadXdp(long... instructions) throws SystemException {
        return load(PROG_TYPE_XDP, instructions);
    }

    public static Fd loadClassifier(long... instructions) throws SystemException {
        return load(PROG_TYPE_SCHED_CLS, instructions);
    }

    private static Fd load(int type, long[] instructions) throws SystemException {
        int codeBytes = instructions.length * Long.BYTES;
        var memory = new Scratch(codeBytes + LICENCE.length + 1);
        bytesOf(memory).put(codeBytes, LICENCE).asLongBuffer().put(instructions);
        ByteBuffer load = Struct.of(64)
                .putInt(type)
                .putInt(instructions.length)
                .putLong(memory.address)
                .putLong(memory.address + codeBytes)
                .put(48, NAME);
        var program = new Fd(call(PROG_LOAD, load));
        Reference.reachabilityFence(memory);
        return program;
    }

    public static int idOf(Fd program) throws SystemException {
        int typeAndIdBytes = 2 * Integer.BYTES;
        var info = new Scratch(typeAndIdBytes);
        ByteBuffer query =
                Struct.of(16).putInt(program.number).putInt(typeAndIdBytes).putLong(info.address);
        call(OBJ_GET_INFO_BY_FD, query);
        return bytesOf(info).getInt(Integer.BYTES);
    }

    /** Runs a program in an interface's driver until the returned link is closed, as it is when the process dies. */
    public static Fd attachXdp(Fd program, int interfaceIndex) throws SystemException {
        return new Fd(call(LINK_CREATE, Struct.ofInts(program.number, interfaceIndex, ATTACH_XDP, XDP_FLAGS_DRV_MODE)));
    }

    /** Runs a classifier on arrivals, after packet sockets and before the stack, until the returned link is closed. */
    public static Fd attachIngress(Fd program, int interfaceIndex) throws SystemException {
        return new Fd(call(LINK_CREATE, Struct.ofInts(program.number, interfaceIndex, ATTACH_TCX_INGRESS, 0)));
    }

    private static long call(int command, ByteBuffer attributes) throws SystemException {
        return check("bpf", Libc.syscall(Host.calls().bpf(), command, Struct.bytes(attributes), attributes.capacity()));
    }

    private static ByteBuffer bytesOf(Scratch memory) {
        return memory.buffer().order(ByteOrder.nativeOrder());
    }
}
