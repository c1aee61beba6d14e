package io.pindown.driver.tcp.internal.setup;

import io.pindown.ffi.internal.socket.ByteStream;

/**
 * A socket at the start of a frame in both directions, and what the two sides agreed. No message
 * number has been used. With TLS, the first frames may be buffered already.
 *
 * @param crc whether frames carry a CRC
 * @param pindown whether the peer is Pindown, so that its extensions are on
 * @param inboundReads how many reads the peer may have in flight
 * @param outboundReads how many reads we may have in flight; a standard peer may allow none
 * @param peerSendsFirst whether we must send nothing until the peer's first frame has come. That
 *     may be an empty write or an empty read, with any key.
 */
public record MpaStream(
    ByteStream bytes,
    boolean crc,
    boolean pindown,
    int inboundReads,
    int outboundReads,
    boolean peerSendsFirst) {}
