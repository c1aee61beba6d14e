/**
 * Connecting by IP address. {@link io.pindown.core.internal.connect.Acceptor} and {@link
 * io.pindown.core.internal.connect.Dialer} run every handshake, through a {@link
 * io.pindown.spi.connect.Connector}: the driver's own, or else {@link
 * io.pindown.core.internal.connect.AddressHandshake}.
 *
 * <p>All threads here are platform threads, because user code can fill the carriers of virtual
 * ones. Each listener, handshake and admission has one, and one reads all control sockets. No
 * queue's lock is taken under a monitor of this package.
 */
package io.pindown.core.internal.connect;
