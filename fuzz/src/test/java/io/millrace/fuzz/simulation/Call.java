package io.millrace.fuzz.simulation;

import static io.millrace.fuzz.simulation.Packet.ACK;
import static io.millrace.fuzz.simulation.Packet.FIN;
import static io.millrace.fuzz.simulation.Packet.RST;
import static io.millrace.fuzz.simulation.Packet.SYN;

import io.millrace.fuzz.campaign.Dice;
import io.millrace.tcp.TcpState;

/** Both ends of one conversation. They move on only when a packet is delivered, and answer where it came from. */
final class Call {
    final Tuple request;
    private final String callersPort;
    private final String calledPort;
    private Tuple delivered;
    private Phase phase = Phase.SYN;
    private int callersSeq;
    private int calledSeq;
    private boolean callerClosedFirst;
    private Packet latest;
    /** Until the latest segment's fate is known, the only one to send is that one again. */
    private boolean inFlight;

    private boolean latestArrived = true;

    private enum Phase {
        SYN,
        SYN_ACK,
        ACK,
        DATA,
        SECOND_FIN,
        LAST_ACK,
        OVER
    }

    private Call(Tuple request, String callersPort, String calledPort, Dice dice) {
        this.request = request;
        this.callersPort = callersPort;
        this.calledPort = calledPort;
        callersSeq = dice.oneIn(4) ? -dice.nextInt(100) : dice.nextInt();
        calledSeq = dice.nextInt();
    }

    /** A TCP call has a far end to itself, by its serial number, so that its segments meet no other's window. */
    static Call any(Dice dice, int serial) {
        Site site = dice.pick(Site.values());
        int protocol = dice.pick(Tuple.UDP, Tuple.TCP, Tuple.TCP, Tuple.ECHO);
        int farHost = protocol == Tuple.TCP ? serial : dice.nextInt(8);
        int port = Site.FIRST_PORT + dice.nextInt(6);
        if (protocol == Tuple.ECHO || !dice.oneIn(3)) {
            int called = protocol == Tuple.ECHO ? 0 : Site.SERVICE_PORT;
            var request = new Tuple(protocol, site.host(dice.nextInt(3)), port, Site.SERVERS + farHost, called);
            return new Call(request, site.name(), Site.UPLINK, dice);
        }
        int service = dice.oneIn(3) ? site.service() : site.virtual();
        var request = new Tuple(protocol, Site.CLIENTS + farHost, port, service, Site.SERVICE_PORT);
        return new Call(request, Site.UPLINK, site.name(), dice);
    }

    /** A new call between the same two endpoints. */
    Call again(Dice dice) {
        return new Call(request, callersPort, calledPort, dice);
    }

    boolean isOver() {
        return phase == Phase.OVER;
    }

    /** {@code known} is the reference's connection for it, or null. */
    Packet next(Dice dice, Connection known) {
        if (request.protocol() != Tuple.TCP) {
            return packet(dice, delivered == null || !dice.oneIn(2), 0, dice.nextInt(20), false);
        }
        if (!inFlight) {
            phase = phase == Phase.SYN_ACK && !latestArrived ? Phase.SYN : phase;
            inFlight = true;
            latestArrived = false;
            latest = switch (phase) {
                case SYN -> packet(dice, true, SYN, 0, false);
                case SYN_ACK -> packet(dice, false, dice.oneIn(10) ? RST | ACK : SYN | ACK, 0, false);
                case ACK -> packet(dice, true, ACK, 0, false);
                case DATA -> data(dice, known != null && known.sawHandshake && known.state == TcpState.ESTABLISHED);
                case SECOND_FIN -> packet(dice, !callerClosedFirst, FIN | ACK, 0, false);
                case LAST_ACK, OVER -> packet(dice, callerClosedFirst, ACK, 0, false);
            };
        }
        return latest;
    }

    /** {@code arrivedAs} is null if it was not forwarded. */
    void learnFate(Packet packet, Tuple arrivedAs) {
        boolean byCaller = packet.port().equals(callersPort);
        if (byCaller && arrivedAs != null) {
            delivered = arrivedAs;
        }
        inFlight = false;
        if (latest != null && arrivedAs != null && !latestArrived && !packet.stray()) {
            latestArrived = true;
            advance(packet, byCaller);
        }
    }

    @SuppressWarnings("EnumOrdinal") // the phases are declared in order
    private void advance(Packet packet, boolean byCaller) {
        int end = packet.seq() + packet.payloadBytes() + (packet.has(SYN | FIN) ? 1 : 0);
        callersSeq = byCaller ? end : callersSeq;
        calledSeq = byCaller ? calledSeq : end;
        if (phase == Phase.DATA) {
            callerClosedFirst = byCaller;
        }
        if (packet.has(RST)) {
            phase = Phase.OVER;
        } else if (phase != Phase.DATA || packet.has(FIN)) {
            phase = Phase.values()[phase.ordinal() + 1];
        }
    }

    private Packet data(Dice dice, boolean mayStray) {
        boolean byCaller = !dice.oneIn(2);
        return switch (dice.nextInt(16)) {
            case 15 -> packet(dice, byCaller, RST, 0, false);
            case 14, 13 -> packet(dice, byCaller, FIN | ACK, 0, false);
            case 12 -> packet(dice, byCaller, ACK, 0, mayStray);
            default -> packet(dice, byCaller, ACK, dice.nextInt(40), false);
        };
    }

    private Packet packet(Dice dice, boolean byCaller, int flags, int payloadBytes, boolean stray) {
        // A SYN that is sent again keeps its number.
        int seq = (byCaller ? callersSeq : calledSeq) - (flags == SYN && delivered != null ? 1 : 0);
        return new Packet(
                byCaller ? callersPort : calledPort,
                byCaller ? request : delivered.reversed(),
                flags,
                seq + (stray ? 1 << 30 : 0),
                (flags & ACK) == 0 ? 0 : byCaller ? calledSeq : callersSeq,
                payloadBytes,
                dice.oneIn(16) ? dice.nextInt(6) : 0,
                stray);
    }
}
