package io.millrace.parser.internal;

/** A packet's header groups as values alone, outermost first, for reasoning about a packet without having one. */
public final class TupleStack {
    public final Tuple[] groups = {new Tuple(), new Tuple(), new Tuple()};
    public int depth;

    public void copyFrom(Tuple[] source, int sourceDepth) {
        depth = sourceDepth;
        for (int i = 0; i < depth; i++) {
            groups[i].copyValues(source[i]);
        }
    }

    /** Becomes a reply to the packet that an ICMP error quotes, in the VLANs and tunnels that the error came in. */
    public void answer(Tuple[] error, int errorDepth, Tuple quote) {
        copyFrom(error, errorDepth);
        Tuple inner = innermost();
        inner.copyValues(quote);
        inner.reverse();
        inner.vlans = error[errorDepth - 1].vlans;
        inner.marks = error[errorDepth - 1].marks;
    }

    public void readKey(long key) {
        depth = Keys.read(key, groups);
    }

    public int writeKey(int ingress, long to) {
        return Keys.write(groups, depth, ingress, to);
    }

    public Tuple outermost() {
        return groups[0];
    }

    public Tuple innermost() {
        return groups[depth - 1];
    }

    public void reverse() {
        for (int i = 0; i < depth; i++) {
            groups[i].reverse();
        }
    }

    public void pop() {
        depth--;
        for (int i = 0; i < depth; i++) {
            groups[i].copyValues(groups[i + 1]);
        }
    }

    /** Only below {@link Packet#MAX_GROUPS}. */
    public void push(Tuple outer) {
        for (int i = depth++; i > 0; i--) {
            groups[i].copyValues(groups[i - 1]);
        }
        groups[0].copyValues(outer);
    }
}
