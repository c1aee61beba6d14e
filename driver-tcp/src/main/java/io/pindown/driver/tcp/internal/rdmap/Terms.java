package io.pindown.driver.tcp.internal.rdmap;

/**
 * What the two ends of a stream have agreed.
 *
 * @param extended whether both are Pindown, and use its extensions
 * @param maxSegment the longest segment that we send, with its header. With the extensions it is at
 *     least {@link RdmapStream#SHORT_SEGMENT}.
 * @param inboundReads how many reads and atomic operations we serve at once
 * @param outboundReads how many the peer serves
 * @param peerSendsFirst whether we must send nothing until a segment has arrived
 */
public record Terms(
    boolean extended,
    int maxSegment,
    int inboundReads,
    int outboundReads,
    boolean peerSendsFirst) {}
