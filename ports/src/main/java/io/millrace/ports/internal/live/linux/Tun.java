package io.millrace.ports.internal.live.linux;

/** One queue of a TAP or TUN device: linux/if_tun.h. A device that is not persistent ends with its last queue. */
public final class Tun implements Resource {
    public static final int IFF_TUN = 0x0001;
    public static final int IFF_TAP = 0x0002;
    public static final int IFF_MULTI_QUEUE = 0x0100;
    public static final int IFF_NO_PI = 0x1000;
    public static final int IFF_VNET_HDR = 0x4000;

    private static final int IFF_ATTACH_QUEUE = 0x0200;
    private static final int IFF_DETACH_QUEUE = 0x0400;
    private static final long TUNSETIFF = 0x400454caL;
    private static final long TUNSETOFFLOAD = 0x400454d0L;
    private static final long TUNGETIFF = 0x800454d2L;
    private static final long TUNGETVNETHDRSZ = 0x800454d7L;
    private static final long TUNSETQUEUE = 0x400454d9L;
    private static final int CHECKSUMS_AND_TCP_SEGMENTATION = 0x0f;

    public final Fd fd;

    public Tun() throws SystemException {
        fd = Fd.open("/dev/net/tun");
    }

    /** Makes the device if there is none. */
    public void attach(String name, int flags) throws SystemException {
        fd.control(TUNSETIFF, Struct.ifreq(name).putShort(Struct.IFREQ_VALUE, (short) flags));
    }

    /** Lets the host send large frames with unfinished checksums. */
    public void acceptOffloads() throws SystemException {
        fd.control(TUNSETOFFLOAD, CHECKSUMS_AND_TCP_SEGMENTATION);
    }

    public int vnetHeaderBytes() throws SystemException {
        return fd.control(TUNGETVNETHDRSZ, Struct.ofInts(0)).getInt(0);
    }

    /** A queue that is not receiving is given no flows, and still keeps the device alive. */
    public void setReceiving(boolean receiving) throws SystemException {
        int flag = receiving ? IFF_ATTACH_QUEUE : IFF_DETACH_QUEUE;
        fd.control(TUNSETQUEUE, Struct.ifreq("").putShort(Struct.IFREQ_VALUE, (short) flag));
    }

    /** Whether the device still exists, in any network namespace. */
    public boolean exists() {
        return Libc.ioctl(fd.number, TUNGETIFF, Struct.bytes(Struct.ifreq(""))) == 0;
    }

    @Override
    public void close() {
        fd.close();
    }
}
