/**
 * RDMAP and DDP (RFC 5040, 5041 and 7306) with Pindown's extensions, over any {@link
 * io.pindown.driver.tcp.internal.rdmap.LowerLayer} that delivers segments reliably and in order.
 * {@code docs/contributor/wire.md} describes the extensions.
 *
 * <p>An {@code RdmapStream} is one end of a connection. Its {@code Requester} sends our work, its
 * {@code Responder} serves the peer's reads and atomic operations, and its {@code ReceiveQueue}
 * matches the peer's messages with receives.
 *
 * <p>Nothing here has a lock, a thread or a clock. Calls on the streams of one {@code StreamGroup}
 * must not overlap. Only a {@code Key} is shared with other threads.
 *
 * <p>Work is sent in the order posted, but a read takes effect later than it arrives. So the caller
 * holds other work back until earlier reads are done: {@code Ordering.EXCEPT_AFTER_READS}.
 */
package io.pindown.driver.tcp.internal.rdmap;
