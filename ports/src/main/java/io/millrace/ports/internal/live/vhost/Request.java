package io.millrace.ports.internal.live.vhost;

import java.util.Arrays;

/** The messages that we take, by their names in the vhost-user specification. */
public enum Request {
    GET_FEATURES(1),
    SET_FEATURES(2),
    SET_OWNER(3),
    RESET_OWNER(4),
    SET_MEM_TABLE(5),
    SET_VRING_NUM(8),
    SET_VRING_ADDR(9),
    SET_VRING_BASE(10),
    GET_VRING_BASE(11),
    SET_VRING_KICK(12),
    SET_VRING_CALL(13),
    SET_VRING_ERR(14),
    GET_PROTOCOL_FEATURES(15),
    SET_PROTOCOL_FEATURES(16),
    GET_QUEUE_NUM(17),
    SET_VRING_ENABLE(18),
    NET_SET_MTU(20),
    RESET_DEVICE(34);

    public final int code;

    Request(int code) {
        this.code = code;
    }

    static Request of(int code) throws ProtocolFault {
        return Arrays.stream(values())
                .filter(request -> request.code == code)
                .findFirst()
                .orElseThrow(() -> new ProtocolFault("request %s is not supported", Integer.toUnsignedString(code)));
    }
}
