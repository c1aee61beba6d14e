/**
 * For a driver that sets up its own connections, as over rdma_cm or MPA. Start at {@link
 * io.pindown.spi.connect.Connector}. Other drivers need none of this: Pindown exchanges their
 * endpoint addresses over a socket.
 *
 * <p>The driver speaks its wire protocol, and Pindown supplies the threads, the admission, the
 * limit on pending peers and the deadlines. So the methods here block. They run with no lock held,
 * for many peers at once. A deadline is a value of {@link System#nanoTime()}, after which a method
 * throws {@link java.net.SocketTimeoutException}.
 */
package io.pindown.spi.connect;
